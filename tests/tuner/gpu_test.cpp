// What only a GPU can show: kernels on the hardest problems, real faults, and the timer.
#include <future>

#include "tests/matchers.hpp"
#include "tests/program.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/search/explorer.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune::test {
namespace {

class OnGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    const Inventory inventory = remote_.inventory();
    if (inventory.gpus.empty()) GTEST_SKIP() << inventory.why_none;
    gpu_ = inventory.gpus.front();
    driver_ = inventory.driver;
    supervisor_.emplace(supervise({gpu_, &remote_, 0, driver_}, builder_));
  }

  /// The model's first choice for the problem that passes the screen.
  Kernel favourite(const Family& family, const Problem& problem, const Narrowing& narrowing = {}) {
    const Task task = make_task(problem, gpu_);
    for (const Candidate& candidate : Explorer(task, {{&family}, narrowing}).favourites(8)) {
      const CompiledCandidate built = builder_.build(candidate, task).get();
      if (built.trial.status == Status::ok) return built.kernel;
    }
    throw Error("no favourite passes the screen");
  }

  [[nodiscard]] std::vector<const Family*> usable_families() const {
    return parse_families({}, arch_of(gpu_.arch), {});
  }

  /// The general kernel, its multiply step replaced by a naive one that begins with `fault`.
  Kernel sabotaged(const std::string& fault) {
    const CompileJob honest = cubin_job(general_candidate(arch_of(86), {}), {}, arch_of(gpu_.arch));
    const std::string source = "#define gemmtune_multiply honest_multiply\n" + honest.source + R"(
      #undef gemmtune_multiply
      extern "C" __global__ void gemmtune_multiply(const __grid_constant__ gemmtune::Arguments args) {
        gemmtune::await_stream_order();
        int rows = args.m;
        gemmtune::Half* c = static_cast<gemmtune::Half*>(args.c);
        )" + fault + R"(
        for (int i = threadIdx.x; blockIdx.x == 0 && i < rows * args.n; i += blockDim.x) {
          float sum = 0;
          for (int k = 0; k < args.k; ++k) {
            sum += gemmtune::to_float<false>(args.a[i / args.n * args.lda + k]) * gemmtune::to_float<false>(args.b[k * args.ldb + i % args.n]);
          }
          c[i / args.n * args.ldc + i % args.n] = gemmtune::to_half<false>(sum);
        }
      })";
    Kernel kernel = builder_.build_general(gpu_, {}).get().kernel;
    const Compiled compiled = builder_.nvrtc().compile({source, honest.target});
    if (compiled.image.empty()) throw Error(compiled.log);
    kernel.image = compiled.image;
    return kernel;
  }

  Nvrtc nvrtc_;
  Builder builder_{nvrtc_, {GEMMTUNE_PROGRAM, "--worker", "compile", nvrtc_.path()}};
  Command gpu_worker_{GEMMTUNE_PROGRAM, "--worker", "gpu", nvrtc_.path().parent_path()};
  RemoteGpu remote_{gpu_worker_, Seconds(3)};
  Gpu gpu_;
  int driver_ = 0;
  std::optional<Supervisor> supervisor_;
};

TEST_F(OnGpu, EveryFamilyAndLayoutPassesTheAwkwardProblemsSplitOrNot) {
  for (const Family* family : usable_families()) {
    for (const Layout layout : kLayouts) {
      for (const char* parts : {"1", "4"}) {
        const Problem tuned = dense_problem(512, 512, 512, {layout});
        std::vector<Check> checks = awkward_checks({layout});
        checks.push_back({tuned, Inputs::normal, 1, 0, 100});
        const Verdict verdict = supervisor_->check(favourite(*family, tuned, {{"SPLIT_K", {parts}}}), checks);
        EXPECT_TRUE(verdict.ok()) << family->name() << " SPLIT_K=" << parts << ' ' << verdict.reason;
      }
    }
  }
}

TEST_F(OnGpu, EveryFamilyAndLayoutReachesTheLastRowsOfHugeProblems) {
  for (const Layout layout : kLayouts) {
    for (const Problem& problem :
         {dense_problem(16768, 128256, 16, {layout}), dense_problem(16777217, 8, 8, {layout})}) {
      for (const Family* family : usable_families()) {
        try {
          const Verdict verdict = supervisor_->check(favourite(*family, problem), {{problem, Inputs::integers}});
          EXPECT_TRUE(verdict.ok()) << family->name() << ' ' << verdict.reason;
        } catch (const OutOfGpuMemory& error) {
          GTEST_SKIP() << error.what();
        }
      }
    }
  }
}

TEST_F(OnGpu, EachKindOfBadKernelIsCaughtAndTheNextRunsClean) {
  const std::tuple<const char*, Status, const char*> cases[] = {
      {"asm(\"trap;\");", Status::fault, "cu"},
      {"c[1LL << 40] = 0;", Status::fault, "illegal"},
      {"while (args.k > 0) asm volatile(\"nanosleep.u32 1000;\");", Status::timeout, "didn't finish"},
      {"c[-1] = 0;", Status::wrong_result, "outside C"},
      {"c[args.m * args.ldc] = 0;", Status::wrong_result, "outside C"},
      {"--rows;", Status::wrong_result, "C[39][0] is nan"},
  };
  const std::vector<Check> checks{{dense_problem(40, 48, 56)}};
  const Kernel honest = sabotaged("");
  for (const auto& [fault, status, cause] : cases) {
    EXPECT_EQ(supervisor_->check(honest, checks).reason, "");
    const Verdict verdict = supervisor_->check(sabotaged(fault), checks);
    EXPECT_EQ(verdict.status, status) << fault;
    EXPECT_THAT(verdict.reason, HasSubstr(cause)) << fault;
  }
}

TEST_F(OnGpu, TheChecksReachASizedCubinWhateverTheEpilogue) {
  for (const Epilogue epilogue : {Epilogue::none, Epilogue::bias | Epilogue::gelu, Epilogue::silu | Epilogue::gated,
                                  Epilogue::relu | Epilogue::residual}) {
    const Task task = make_task(dense_problem(128, 256, 512).with(epilogue), gpu_);
    const Candidate candidate = general_candidate(task.arch(), task.problem.kind());
    Kernel kernel = builder_.build_sized(candidate, task).get().kernel;
    EXPECT_EQ(supervisor_->check(kernel, winner_checks(task.problem)).reason, "");

    Recipe recipe = read_recipe(kernel.recipe).value();
    recipe.sizes.k /= 2;
    kernel.image.resize(static_cast<std::size_t>(recipe.sized_start));
    kernel.image += nvrtc_.compile(cubin_job(candidate, task.problem.kind(), task.arch(), recipe.sizes)).image;
    for (const auto& checks : {entry_checks(task.problem), winner_checks(task.problem)})
      EXPECT_EQ(supervisor_->check(kernel, checks).status, Status::wrong_result) << to_string(task.problem);
  }
}

TEST_F(OnGpu, SumsInFp16FailTheCheckForFp32) {
  Kernel coarse = builder_.build_general(gpu_, {.accumulate = Accumulate::f16}).get().kernel;
  coarse.recipe = builder_.build_general(gpu_, {}).get().kernel.recipe;  // or the launcher would refuse it
  EXPECT_EQ(supervisor_->check(coarse, entry_checks(dense_problem(256, 256, 4096))).status, Status::wrong_result);
}

TEST_F(OnGpu, TwinsEnteredFirstAndLastAgreeWithinTheirSpread) {
  for (const char* shape : {"256x256x256", "16x4096x4096:nt", "4096x4096x4096"}) {
    const Problem problem = parse_shape(shape);
    const Kernel twin = favourite(*usable_families().back(), problem);
    const Kernel other = builder_.build_general(gpu_, problem.kind()).get().kernel;
    const std::vector<Measurement> measurements =
        supervisor_->race({problem, {twin, other, twin}, {.rounds = 24, .turn_ms = 2}}).measurements;
    const Timing first = measurements.front().timing.value();
    const Timing last = measurements.back().timing.value();
    EXPECT_NEAR(first.microseconds / last.microseconds, 1, first.spread + last.spread) << shape;
  }
}

TEST_F(OnGpu, IsSeenToBeSharedOnlyWhileAnotherProcessRaces) {
  RemoteGpu other_worker(gpu_worker_, Seconds(10));
  Supervisor other = supervise({gpu_, &other_worker, 0, driver_}, builder_);
  const auto alarms_in_ten_looks = [this] {
    int alarms = 0;
    for (int look = 0; look < 10; ++look) alarms += supervisor_->gpu_is_shared() ? 1 : 0;
    return alarms;
  };
  EXPECT_EQ(alarms_in_ten_looks(), 0) << "a process that merely holds the GPU open takes no turns";

  // About a second of work, queued all at once. It takes the other a while to get going, so this looks throughout.
  const Kernel kernel = builder_.build_general(gpu_, {}).get().kernel;
  const Race race{dense_problem(2048, 2048, 2048), {kernel}, {.rounds = 40, .turn_ms = 20}};
  auto racing = std::async(std::launch::async, [&] { return other.race(race); });
  int most_alarms = 0;
  while (racing.wait_for(Seconds(0)) != std::future_status::ready)
    most_alarms = std::max(most_alarms, alarms_in_ten_looks());
  ASSERT_TRUE(racing.get().measurements.front().timing);
  EXPECT_GE(most_alarms, 8) << "a search looks only twice at each final";
  EXPECT_EQ(alarms_in_ten_looks(), 0);
}

TEST_F(OnGpu, VerifyWithdrawsAWinnerThatIsWrong) {
  const ScratchFolder folder;
  const Trial trial{
      .config = general_candidate(arch_of(86), {}).config(), .source_hash = "0123", .timing = Timing{1, 0, 1, ""}};
  Database database = Database::open_to_write(folder / "results.db");
  ASSERT_TRUE(
      database.store_winner({{target_of(gpu_), dense_problem(33, 55, 77), ""}, trial}, sabotaged("--rows;"), ""));
  const Ran ran = run_in(folder, "'" GEMMTUNE_PROGRAM "' verify");
  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.err, HasSubstr("is withdrawn"));
  EXPECT_TRUE(database.winners().empty());
}

TEST_F(OnGpu, TheProgramTunesBenchesAndVerifiesAndGoesOnPastAShapeTooLarge) {
  const ScratchFolder folder;
  const Ran search =
      run_in(folder, "'" GEMMTUNE_PROGRAM "' search --budget 1s --shape 1000000x1000000x64 --shape 33x55x77");
  EXPECT_EQ(search.exit_code, 1);
  EXPECT_THAT(search.err, HasSubstr("1000000x1000000x64:nn has no winner: it is too large"));
  EXPECT_THAT(search.out, ::testing::ContainsRegex("Measured on .*TFLOP/s.*33x55x77:nn"));
  const Ran rest = run_in(folder, "'" GEMMTUNE_PROGRAM "' bench && '" GEMMTUNE_PROGRAM "' verify");
  EXPECT_EQ(rest.exit_code, 0) << rest.err;
  EXPECT_THAT(rest.out, ::testing::ContainsRegex("33x55x77:nn.*Verified on"));
}

}  // namespace
}  // namespace gemmtune::test
