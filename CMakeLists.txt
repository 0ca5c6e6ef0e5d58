cmake_minimum_required(VERSION 4.4)
project(goldref VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "A reference interpreter for neural-network graphs, with correctly rounded results")

option(GOLDREF_TESTS "Build the tests" OFF)
option(GOLDREF_PYTHON "Build the Python package" OFF)
option(GOLDREF_WERROR "Treat warnings as errors" OFF)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16 AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "goldref needs GCC 16, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Set CC and CXX.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The error bounds assume that each operation is rounded as written, whatever flags a parent project sets. Kernels
# read elements through integers of their width.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-math-errno -fno-strict-aliasing -ffunction-sections -fdata-sections)
add_compile_options($<$<CONFIG:>:-O3>)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

add_subdirectory(thirdparty)

add_compile_options(-Wall -Wextra $<$<BOOL:${GOLDREF_WERROR}>:-Werror>)

# A layer is a folder, whose headers are included as "<folder>/<header>". It sees only the layers that it links, so
# an include that points the wrong way does not compile.
function(goldref_layer folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cc)
  add_library(goldref_${name} STATIC ${sources})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/layers/${name})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/layers/${name}/${name} SYMBOLIC)
  target_include_directories(goldref_${name} PUBLIC ${PROJECT_BINARY_DIR}/layers/${name})
  target_link_libraries(goldref_${name} ${ARGN})
endfunction()

goldref_layer(src/core PUBLIC fmt::fmt PRIVATE Eigen3::Eigen Threads::Threads)
goldref_layer(src/numeric PUBLIC goldref_core PRIVATE hwy::hwy PkgConfig::MPFR)
goldref_layer(src/io PUBLIC goldref_numeric nlohmann_json::nlohmann_json PRIVATE goldref_onnx OpenSSL::Crypto
  PkgConfig::MINIZIP)
goldref_layer(src/graph PUBLIC goldref_numeric)
goldref_layer(ops PUBLIC goldref_graph PRIVATE ${CMAKE_DL_LIBS} PkgConfig::RE2 PkgConfig::UTF8PROC)
goldref_layer(src/load PUBLIC goldref_ops goldref_io PRIVATE goldref_onnx)
goldref_layer(verif PUBLIC goldref_load PRIVATE goldref_onnx)

target_include_directories(goldref_core PUBLIC include)
target_include_directories(goldref_ops SYSTEM PRIVATE ${MPFR_INCLUDE_DIRS})
set_source_files_properties(ops/image/codecs.cc PROPERTIES INCLUDE_DIRECTORIES "${GOLDREF_CODEC_INCLUDE_DIRS}")
# The kernels keep vectors in structs, which scalable targets cannot do.
target_compile_definitions(goldref_numeric PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# Highway compiles NEON with +crypto, and GCC cannot inline its vectors' constructors into a std::array's without it.
# No kernel uses those instructions.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  file(GLOB kernels CONFIGURE_DEPENDS src/numeric/simd/*.cc)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
endif()

file(GLOB families CONFIGURE_DEPENDS src/load/onnx/lowerings/*.cc)
list(TRANSFORM families REPLACE ".*/(.*)\\.cc" "GOLDREF_FAMILY(\\1)\n")
string(JOIN "" families ${families})
file(CONFIGURE OUTPUT layers/load/onnx_families.inc CONTENT "${families}")

include(verif/embed.cmake)
# Drawing a case is a small part of writing one, so optimising the recipes would only slow the build.
file(GLOB recipes CONFIGURE_DEPENDS verif/gen/recipes/*.cc)
set_source_files_properties(${recipes} PROPERTIES COMPILE_OPTIONS -Og)

add_subdirectory(reference_model)

if(GOLDREF_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
