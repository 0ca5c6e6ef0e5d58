include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

goldref_layer(reference_model/api PUBLIC goldref_verif)
target_compile_definitions(goldref_api PRIVATE GOLDREF_VERSION="${PROJECT_VERSION}")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(goldref_command ${cli_sources})
target_include_directories(goldref_command PRIVATE .)
target_link_libraries(goldref_command PRIVATE goldref_api CLI11::CLI11)
set_target_properties(goldref_command PROPERTIES OUTPUT_NAME goldref RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_executable(goldref::command ALIAS goldref_command)

if(GOLDREF_PYTHON)
  add_subdirectory(python)
endif()
if(SKBUILD)
  install(TARGETS goldref_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(FILES ${GOLDREF_CODEBOOK_NOTICE} DESTINATION goldref)
  return()
endif()

# The C++ and C APIs. Some of their definitions lie in lower layers, and nothing in the library itself calls them.
add_library(goldref SHARED $<TARGET_OBJECTS:goldref_api> $<TARGET_OBJECTS:goldref_core>)
add_library(goldref::goldref ALIAS goldref)
target_link_libraries(goldref PRIVATE goldref_verif)
target_include_directories(goldref PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(goldref PUBLIC cxx_std_23)
target_link_options(goldref PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
set_target_properties(goldref PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# All that a plugin needs.
add_library(goldref_headers INTERFACE)
add_library(goldref::headers ALIAS goldref_headers)
target_include_directories(goldref_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set_target_properties(goldref_command PROPERTIES EXPORT_NAME command)
set_target_properties(goldref_headers PROPERTIES EXPORT_NAME headers)
install(TARGETS goldref goldref_command goldref_headers EXPORT goldref)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/goldref TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md ${GOLDREF_CODEBOOK_NOTICE} TYPE DOC)
install(EXPORT goldref NAMESPACE goldref:: FILE goldrefConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/goldref)
write_basic_package_version_file(goldrefConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/goldrefConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/goldref)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_prefix)
configure_file(api/goldref.pc.in goldref.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/goldref.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
