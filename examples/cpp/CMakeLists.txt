cmake_minimum_required(VERSION 4.4)
project(classify CXX)

if(GOLDREF_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(goldref GIT_REPOSITORY ${GOLDREF_GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(goldref)
else()
  find_package(goldref REQUIRED)
endif()

add_executable(classify classify.cc)
target_link_libraries(classify PRIVATE goldref::goldref)
