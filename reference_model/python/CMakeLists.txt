find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(goldref_python NB_DOMAIN goldref NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP
  arrays.cc calls.cc custom_ops.cc judges.cc module.cc suites.cc)
target_include_directories(goldref_python PRIVATE ..)
target_link_libraries(goldref_python PRIVATE goldref_api Python::NumPy)
# Users import onnx and onnxruntime in the same process, each with its own copy of ONNX.
target_link_options(goldref_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(package ${PROJECT_BINARY_DIR}/python/goldref)
set_target_properties(goldref_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS goldref_python DESTINATION goldref)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION goldref)
else()
  # The build folder holds an importable package.
  file(GLOB files CONFIGURE_DEPENDS goldref/*.py goldref/*.pyi goldref/py.typed)
  file(MAKE_DIRECTORY ${package})
  # `goldref test --backend` takes the interpreter beside the command.
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/python3 CONTENT "#!/bin/sh\nexec '${Python_EXECUTABLE}' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  foreach(file IN LISTS files ITEMS ${PROJECT_SOURCE_DIR}/include)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
