add_library(allot_bench STATIC harness.cpp plain_pool.cpp)
target_link_libraries(allot_bench PUBLIC allot_sim)

add_executable(bench-packing packing.cpp workloads.cpp)
target_link_libraries(bench-packing PRIVATE allot_bench allot_models)

add_executable(bench-sharing sharing.cpp real_traces.cpp)
target_link_libraries(bench-sharing PRIVATE allot_bench)

add_executable(bench-scale scale.cpp drawn_loads.cpp)
target_link_libraries(bench-scale PRIVATE allot_bench)

add_executable(bench-adaptive adaptive.cpp adaptive_loads.cpp fixed_sizes.cpp)
target_link_libraries(bench-adaptive PRIVATE allot_bench)
