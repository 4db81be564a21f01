// Which kernel the library chooses, what it says of it, and what it does about databases that it can't use.
#include "kernel_templates/space.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "tests/db/child.hpp"
#include "tests/library/mocked.hpp"

namespace gemmtune::test {
namespace {

using Lookup = Mocked;

Candidate slowest_candidate(const Task& task) {
  Candidate slowest = general_candidate(arch_of(86), {});
  Space(*slowest.family, task, {{"SPLIT_K", {"1"}}}).enumerate(Space::Breadth::starts, [&](const Candidate& each) {
    if (each.predicted_us(task) > slowest.predicted_us(task)) slowest = each;
    return true;
  });
  return slowest;
}

TEST_F(Lookup, PrefersThisGpuThenItsArchitectureThenAnEstimateThenTheNearest) {
  const auto expect = [&](const char* kernel, gemmtune_match match) {
    const Handle handle = open();
    EXPECT_EQ(kernel_for(handle, tuned), kernel);
    EXPECT_EQ(handle.lookup(described(tuned)).match, match) << kernel;
  };
  store(tuned, {"another architecture's"}, {89, "Mock GPU", 82});
  store_general();
  expect("general", GEMMTUNE_MATCH_NEAREST);
  store(tuned, {"estimate"}, kEstimate);
  expect("estimate", GEMMTUNE_MATCH_ESTIMATED);
  store(tuned, {"small GPU's"}, {86, "A small one", 28});
  expect("small GPU's", GEMMTUNE_MATCH_SAME_ARCH);
  store(tuned, {"similar GPU's"}, {86, "Much the same", 84});
  expect("similar GPU's", GEMMTUNE_MATCH_SAME_ARCH);
  store(tuned, {"own"});
  expect("own", GEMMTUNE_MATCH_EXACT);
}

TEST_F(Lookup, DescribesTheLaunchThatACallMakes) {
  store(tuned, {"split", 4});
  const Handle handle = open();
  const Choice choice = handle.lookup(described(tuned));
  const Config config = general_candidate(arch_of(86), {}).config();
  EXPECT_EQ(choice.family, config.family);
  for (const auto& [name, value] : config.settings) EXPECT_EQ(choice.parameter(name), value);
  EXPECT_THROW(std::ignore = choice.parameter("NONE"), std::out_of_range);
  EXPECT_STREQ(choice.gpu, "Mock GPU");
  EXPECT_EQ(std::tuple(choice.time_us, choice.cublas_ratio, choice.arch), std::tuple(12.5, 1.25, 86));
  EXPECT_EQ(choice.scratch_bytes, 4 * sizeof(float) * 64 * 128);
  EXPECT_EQ(driver.stalls, mock::Stalls{});
  run(handle, tuned);
  EXPECT_EQ(choice.blocks, driver.launches.at(0).blocks);
}

TEST_F(Lookup, GivesNoTimeThatWasMeasuredForAnotherProblem) {
  store(tuned, {"own"});
  const Handle handle = open();
  const Choice choice = handle.lookup(Shape(65, 128, 4096));
  EXPECT_EQ(choice.match, GEMMTUNE_MATCH_NEAREST);
  EXPECT_EQ(choice.gpu, nullptr);
  EXPECT_EQ(choice.time_us + choice.cublas_ratio, 0);
}

TEST_F(Lookup, GivesEachWinnersOwnConfigWhenTheyShareACubin) {
  store(tuned, {"same"});
  store(dense_problem(65, 128, 4096), {"same"});
  edit("UPDATE winners SET settings = 'ID=' || key_id");
  const Handle handle = open();
  EXPECT_EQ(handle.lookup(described(tuned)).parameter("ID"), "1");
  EXPECT_EQ(handle.lookup(Shape(65, 128, 4096)).parameter("ID"), "2");
}

TEST_F(Lookup, TurnsColumnMajorRowMajorAndIgnoresTheStrideOfASingleRow) {
  store(parse_shape("1x128x64:nt"), {"own"});
  Shape problem(128, 1, 64, GEMMTUNE_TRANS, GEMMTUNE_NO_TRANS);
  problem.order = GEMMTUNE_COL_MAJOR;
  problem.ldb = 1000;
  EXPECT_EQ(open().lookup(problem).match, GEMMTUNE_MATCH_EXACT);
  problem.lda = 72;
  EXPECT_EQ(open().lookup(problem).match, GEMMTUNE_MATCH_NEAREST);
}

TEST_F(Lookup, NeverCrossesTypesLayoutsOrTemplates) {
  Problem in_fp16 = tuned;
  in_fp16.accumulate = Accumulate::f16;
  store(in_fp16, {"fp16"});
  store(dense_problem(64, 128, 4096, {Layout::tn}), {"tn"});
  const Kernel users = sample_kernel();
  ASSERT_TRUE(Database::open_to_write(path).store_winner(winner_with(users, {kThisGpu, tuned, "user's"}), users, ""));
  const Handle handle = open();
  EXPECT_EQ(kernel_for(handle, in_fp16), "fp16");
  EXPECT_THAT([&] { run(handle, tuned); }, gives_status(GEMMTUNE_NO_KERNEL, {"64x128x4096:nn", "never to compile"}));
}

TEST_F(Lookup, ALoneWinnerForOneRowNeverServesAHugeSquare) {
  const Task task = make_task(dense_problem(1, 4096, 4096), arch_of(86).typical_gpu());
  Candidate best = general_candidate(arch_of(86), {});
  Space(*best.family, task, {{"SPLIT_K", {"1"}}}).enumerate(Space::Breadth::starts, [&](const Candidate& each) {
    if (each.predicted_us(task) < best.predicted_us(task)) best = each;
    return true;
  });
  store(task.problem, {.name = "one row", .candidate = best});
  EXPECT_EQ(open(Handle::Compile::when_needed).lookup(Shape(8192, 8192, 8192)).match, GEMMTUNE_MATCH_DEFAULT);

  store_general();
  EXPECT_EQ(kernel_for(open(), dense_problem(8192, 8192, 8192)), "general");
  EXPECT_EQ(kernel_for(open(), dense_problem(2, 4096, 4096)), "one row");

  edit("UPDATE general_kernels SET family = 'retired'");
  EXPECT_EQ(kernel_for(open(), dense_problem(8192, 8192, 8192)), "general");
  edit("UPDATE winners SET family = 'retired'");
  EXPECT_EQ(kernel_for(open(), dense_problem(8192, 8192, 8192)), "general");
}

TEST_F(Lookup, NeverCompilesInsideATunedRangeHoweverPoorItsKernels) {
  const Candidate poor = slowest_candidate(make_task(dense_problem(4096, 4096, 4096), arch_of(86).typical_gpu()));
  for (const int m : {2048, 4096}) store(dense_problem(m, 4096, 4096), {.name = "poor", .candidate = poor}, kEstimate);
  const Handle handle = open(Handle::Compile::when_needed);
  EXPECT_EQ(handle.lookup(Shape(3000, 4096, 4096)).match, GEMMTUNE_MATCH_NEAREST);
  EXPECT_EQ(handle.lookup(Shape(4097, 4096, 4096)).match, GEMMTUNE_MATCH_DEFAULT);
  EXPECT_EQ(handle.lookup(Shape(3000, 4096, 4104)).match, GEMMTUNE_MATCH_DEFAULT);
}

TEST_F(Lookup, AnEstimateCompetesWithMeasuredNeighbours) {
  const Problem problem = dense_problem(500, 512, 512);
  const Candidate poor = slowest_candidate(make_task(problem, arch_of(86).typical_gpu()));
  store(problem, {.name = "estimate", .candidate = poor}, kEstimate);
  store(dense_problem(8, 28672, 8192), {"far away"});
  EXPECT_EQ(kernel_for(open(), problem), "estimate");
  store(dense_problem(512, 512, 512), {"neighbour"});
  const Handle handle = open(Handle::Compile::when_needed);
  EXPECT_EQ(handle.lookup(described(problem)).match, GEMMTUNE_MATCH_NEAREST);
  EXPECT_NE(kernel_for(handle, problem), "estimate");
}

TEST_F(Lookup, AnEstimateThatPromisesFarMoreThanItsMeasuredNeighbourStands) {
  const Problem problem = dense_problem(4096, 4096, 4096);
  const Candidate poor = slowest_candidate(make_task(problem, arch_of(86).typical_gpu()));
  store(dense_problem(512, 4096, 4096), {.name = "neighbour", .candidate = poor});
  store(problem, {"estimate"}, kEstimate);
  EXPECT_EQ(open().lookup(described(problem)).match, GEMMTUNE_MATCH_ESTIMATED);
}

TEST_F(Lookup, AnOlderDriverKeepsTheKernelsThatANewerCompilersHaveReplaced) {
  store_general({"old general"});
  store_general({.name = "new general", .oldest_driver = 91000});
  store(tuned, {"old winner"});
  store(tuned, {.name = "new winner", .oldest_driver = 91000});
  EXPECT_EQ(kernel_for(open(), tuned), "old winner");
  EXPECT_EQ(open().lookup(described(tuned)).match, GEMMTUNE_MATCH_EXACT);
  EXPECT_EQ(kernel_for(open(), dense_problem(5000, 5000, 8)), "old general");
}

TEST_F(Lookup, ARangeFromOlderTemplatesServesWithTheWinnerAbove) {
  store_general();
  store(dense_problem(64, 128, 4096), {"below"});
  store(dense_problem(128, 128, 4096), {"above"});
  edit("UPDATE winners SET family = 'retired'");
  EXPECT_EQ(kernel_for(open(), dense_problem(65, 128, 4096)), "above");
}

TEST_F(Lookup, ARangeThatIsTooNewForTheDriverGivesWayToADefault) {
  for (const int m : {64, 128})
    store(dense_problem(m, 128, 4096), {.name = "too new", .oldest_driver = 91020}, kEstimate);
  store_general();
  EXPECT_EQ(open(Handle::Compile::when_needed).lookup(Shape(65, 128, 4096)).match, GEMMTUNE_MATCH_DEFAULT);
}

TEST_F(Lookup, SkipsACubinThatIsNewerThanTheDriver) {
  store(tuned, {.name = "too new", .oldest_driver = 91020});
  EXPECT_THAT([&] { run(open(), tuned); }, gives_status(GEMMTUNE_NO_KERNEL, {"CUDA 91.2", "90.0"}));
  store(tuned, {"estimate"}, kEstimate);
  EXPECT_EQ(kernel_for(open(), tuned), "estimate");
  EXPECT_EQ(open().lookup(described(tuned), 86).match, GEMMTUNE_MATCH_SAME_ARCH);
}

TEST_F(Lookup, SkipsARecipeThatIsNewerThanTheLibrary) {
  store(tuned, {.name = "too new", .recipe_version = 77});
  EXPECT_THAT([&] { run(open(), tuned); },
              gives_status(GEMMTUNE_NO_KERNEL, {"version 77", concat("version ", kRecipeVersion)}));
  store_general();
  EXPECT_EQ(kernel_for(open(), tuned), "general");
}

TEST_F(Lookup, NamesAnUnknownArchitecture) {
  store_general();
  EXPECT_THAT([&] { std::ignore = open().lookup(described(tuned), 61); },
              gives_status(GEMMTUNE_INVALID_ARGUMENT, {"sm_61"}));
  driver.devices[0].arch = 61;
  EXPECT_THAT([&] { run(open(), tuned); }, gives_status(GEMMTUNE_NO_KERNEL, {"Mock GPU", "sm_61"}));
}

TEST_F(Lookup, AllocatesNothingOnceWarm) {
  store(tuned, {"own"});
  const Handle handle = open();
  for (const gemmtune_problem& problem : {described(tuned), described("7x8x9")}) {
    const gemmtune_match match = handle.lookup(problem).match;
    const std::int64_t before = allocations();
    EXPECT_EQ(handle.lookup(problem).match, match);
    EXPECT_EQ(allocations(), before);
  }
}

TEST_F(Lookup, KeepsBoundedMemoryHoweverManyShapesPass) {
  store_general();
  const Handle handle = open();
  const std::int64_t before = heap_bytes();
  for (int m = 1; m <= 140'000; ++m) std::ignore = handle.lookup(Shape(m, 64, 64), 86);
  EXPECT_LT(heap_bytes() - before, 10 << 20);
}

using Databases = Mocked;

TEST_F(Databases, ANamedOneMustExistAndTheDefaultNeedNot) {
  auto* handle = reinterpret_cast<gemmtune_handle>(this);
  EXPECT_EQ(gemmtune_open(path.c_str(), &handle), GEMMTUNE_BAD_FILE);
  EXPECT_THAT(gemmtune_last_error(), testing::AllOf(HasSubstr(path), HasSubstr("no such file")));
  EXPECT_EQ(handle, nullptr);
  EXPECT_NO_THROW(Handle());
  EXPECT_EQ(files_in_folder(), 0);
}

TEST_F(Databases, TheDefaultOneIsNotTakenForAbsentInAFolderThatMayNotBeEntered) {
  store_general();
  std::filesystem::permissions(folder.path(), std::filesystem::perms::none);
  EXPECT_TRUE(succeeds_unprivileged(
      [&] { EXPECT_THAT([] { Handle(); }, gives_status(GEMMTUNE_BAD_FILE, {path, "Permission denied"})); }));
}

TEST_F(Databases, TheDefaultOneIsNeverLookedForInTheCurrentFolder) {
  const Child child([&] {
    std::filesystem::current_path(folder.path());
    std::filesystem::create_directories(".local/share/gemmtune");
    write_file(".local/share/gemmtune/gemmtune.db", "planted");
    for (const char* variable : {"GEMMTUNE_DB", "XDG_DATA_HOME", "HOME"}) unsetenv(variable);
    EXPECT_NO_THROW(Handle());
    setenv("XDG_DATA_HOME", ".local/share", 1);
    setenv("HOME", ".", 1);
    EXPECT_NO_THROW(Handle());
    setenv("HOME", folder.path().c_str(), 1);
    EXPECT_THAT([] { Handle(); }, gives_status(GEMMTUNE_BAD_FILE, {"not an SQLite database"}));
  });
  EXPECT_TRUE(child.succeeds());
}

TEST_F(Databases, OneThatIsOverwrittenUnderAHandleIsNotCalledDamaged) {
  for (const std::string_view bytes : {fixture_bytes(), fixture_bytes().substr(0, 5000), std::string_view()}) {
    std::filesystem::remove(path);
    store(tuned, {"own"});
    store_general();
    const Handle handle = open();
    write_file(path, bytes);
    EXPECT_THAT([&] { run(handle, tuned); },
                gives_status(GEMMTUNE_BAD_FILE, {path, "has changed since it was opened"}));
  }
}

TEST_F(Databases, ADamagedOneIsRefusedAndLeftAsItWas) {
  const std::string_view whole = fixture_bytes();
  for (const std::string_view bytes : {whole.substr(0, whole.size() / 2), std::string_view("m,n,k\n1,2,3\n")}) {
    write_file(path, bytes);
    EXPECT_THAT([&] { Handle(); }, gives_status(GEMMTUNE_BAD_FILE, {path}));
    EXPECT_EQ(read_file(path), bytes);
  }
}

TEST_F(Databases, ADamagedKernelNeverReachesTheDriver) {
  store(tuned, {"own"});
  edit("UPDATE kernels SET image = x'00'");
  EXPECT_THAT([&] { run(open(), tuned); }, gives_status(GEMMTUNE_BAD_FILE, {path, "checksum"}));
  edit("UPDATE kernels SET recipe = replace(recipe, 'tile_rows=', 'tile_rows=0 was=')");
  EXPECT_THAT([&] { run(open(), tuned); }, gives_status(GEMMTUNE_BAD_FILE, {path, "recipe"}));
  EXPECT_EQ(driver.stalls.libraries, 0);
}

TEST_F(Databases, TheFixtureOpensAndItsKernelsAreLaunched) {
  write_file(path, fixture_bytes());
  std::filesystem::permissions(path, std::filesystem::perms::owner_read);
  const std::vector<Winner> winners = Database::open_to_read(path).winners();
  ASSERT_EQ(winners.size(), 4);
  const Target& target = winners.front().key.target;
  driver.devices = {{target.gpu, target.arch, target.sm_count}};
  const Handle handle = open();
  for (const Winner& winner : winners) {
    EXPECT_EQ(handle.lookup(described(winner.key.problem)).time_us, winner.trial.timing->microseconds);
    EXPECT_THAT(kernel_for(handle, winner.key.problem), testing::StartsWith("\177ELF"));
  }
  for (const Layout layout : kLayouts) EXPECT_EQ(run(handle, dense_problem(3, 5, 7, {layout})).arguments.n, 5);
  EXPECT_TRUE(read_file(path) == fixture_bytes());
  EXPECT_EQ(files_in_folder(), 1);
}

using Compiling = Mocked;

TEST_F(Compiling, WithoutADatabaseADefaultIsCompiledOnceIntoTheCache) {
  const Handle handle;
  handle.prepare(stream, Shape(40, 64, 64), 33);
  const mock::Stalls prepared = driver.stalls;
  EXPECT_THAT(run(handle, dense_problem(35, 64, 64), stream).kernel->image, testing::StartsWith("\177ELF"));
  EXPECT_EQ(driver.stalls, prepared);
  EXPECT_EQ(prepared.libraries, 1);
  EXPECT_FALSE(std::filesystem::exists(path));

  // An entry that is written anew is renamed into place, and so loses its other name.
  const std::filesystem::path entry = *std::filesystem::directory_iterator(folder / "cache");
  std::filesystem::create_hard_link(entry, folder / "link");
  run(Handle(), dense_problem(35, 64, 64));
  EXPECT_EQ(std::filesystem::hard_link_count(entry), 2);
}

TEST_F(Compiling, ADefaultThatIsKnownToBeWrongGivesWayToTheNext) {
  const Problem problem = dense_problem(40, 64, 64);
  const auto config_of = [&](const Handle& handle) {
    run(handle, problem);
    return *static_cast<const Config*>(handle.lookup(described(problem)).config);
  };
  const Config first = config_of(Handle());
  const Trial wrong{.config = first,
                    .status = Status::wrong_result,
                    .source_hash = cubin_job(find_candidate(first).value(), problem.kind(), arch_of(86)).hash(),
                    .compiler = Nvrtc().name()};
  Database::open_to_write(path).add_trials({kThisGpu, tuned, ""}, std::vector{wrong});
  EXPECT_NE(config_of(Handle()), first);
}

TEST_F(Compiling, WithoutNvrtcStoredKernelsServeOrTheErrorSaysWhatToInstall) {
  const Variable no_nvrtc("GEMMTUNE_NVRTC", "/nonexistent");
  EXPECT_THAT([&] { run(Handle(), tuned); }, gives_status(GEMMTUNE_NO_KERNEL, {"/nonexistent", "install"}));
  store_general();
  EXPECT_EQ(kernel_for(Handle(), tuned), "general");
}

}  // namespace
}  // namespace gemmtune::test
