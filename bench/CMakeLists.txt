add_library(callers MODULE callers.cc)
target_link_libraries(callers PRIVATE goldref::goldref)
