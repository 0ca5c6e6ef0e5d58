foreach(source plugins/scale.c plugins/bev_pool_v2.cc)
  cmake_path(GET source STEM name)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE goldref::headers)
endforeach()

foreach(source c/classify.c cpp/classify.cc)
  cmake_path(GET source PARENT_PATH language)
  add_executable(classify_${language} ${source})
  target_link_libraries(classify_${language} PRIVATE goldref::goldref)
  add_test(NAME classify_${language} COMMAND classify_${language} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(classify_${language} PROPERTIES PASS_REGULAR_EXPRESSION "digit 1")
endforeach()

# Verilator builds and links this itself. Here it gets the project's warnings and a compile command for clang-tidy.
add_library(rtl_golden OBJECT rtl/golden.cc)
target_link_libraries(rtl_golden PRIVATE goldref::headers)
