# scripts/fuzz builds the same targets with libFuzzer. Here they only replay their seeds.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz-seed-tests ${sources})
target_compile_definitions(fuzz-seed-tests PRIVATE
                           ALLOT_SEEDS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/seeds/")
target_link_libraries(fuzz-seed-tests PRIVATE allot_slurm allot_kube_dra allot_host GTest::gtest_main)
