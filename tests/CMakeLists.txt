find_package(doctest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE goldref_api doctest::doctest PkgConfig::MPFR)
target_compile_definitions(unit_tests PRIVATE GOLDREF_SOURCE_DIR="${PROJECT_SOURCE_DIR}" DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
add_test(NAME unit_tests COMMAND unit_tests)

add_executable(sweep_inputs sweep/formulas.cc sweep/main.cc)
target_link_libraries(sweep_inputs PRIVATE goldref_api CLI11::CLI11 PkgConfig::MPFR)
