add_executable(bench-packing packing.cpp workloads.cpp)
target_link_libraries(bench-packing PRIVATE allot_sim allot_models)
