// Stored knowledge only gets better: what a write or a merge may put in the place of what, and what never comes back.
#include <ranges>

#include "kernel_templates/space.hpp"
#include "tests/db/merging.hpp"

namespace gemmtune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Succession : public WithFilesToMerge {
 protected:
  void copy(const std::string& name, const std::string& copy) {
    std::filesystem::copy_file(folder / name, path = folder / copy);
  }

  /// The names of the kernels that the last file has in a table.
  [[nodiscard]] std::string names_in(std::string_view table) const {
    return ask(
        concat("SELECT coalesce(group_concat(name, ' '), '') FROM (SELECT CAST(substr(image, 7) AS TEXT) AS name ",
               "FROM ", table, " JOIN kernels USING (kernel_hash) ORDER BY name)"));
  }

  /// Merges in every order, a file at a time.
  void expect_winner(std::vector<std::string> files, const std::string& name) {
    std::ranges::sort(files);
    do {
      for (const std::string& file : files) merge({file}, join(files, "+"));
      EXPECT_EQ(names_in("winners"), name) << join(files, ", ");
    } while (std::ranges::next_permutation(files).found);
  }

  void store_general(const std::string& file, const std::string& name, int driver, bool checked) {
    Kernel kernel = sample_kernel(name);
    kernel.oldest_driver = driver;
    GeneralKernel general = general_with(kernel);
    general.checked = checked;
    open(file).store_general_kernel(general, kernel);
  }
};

TEST_F(Succession, AWinnerThatASearchHasReplacedStaysReplaced) {
  tune("new", measured_key(), sample_kernel("first"), 1.3);
  copy("new", "old");
  tune("new", measured_key(), sample_kernel("second"), 1.2);
  tune("new", measured_key(), sample_kernel("third"), 1.0);
  edit("DELETE FROM trials");
  expect_winner({"old", "new"}, "third");
  tune("elsewhere", measured_key(), sample_kernel("another"), 1.1);
  expect_winner({"old", "new", "elsewhere"}, "another");
}

TEST_F(Succession, WhatLostAMergeDoesNotOutrankWhatALaterSearchFinds) {
  tune("out", measured_key(), sample_kernel("first"), 1.3);
  tune("other", measured_key(), sample_kernel("loser"), 1.2);
  merge({"other"}, "out");
  tune("out", measured_key(), sample_kernel("later"), 1.1);
  expect_winner({"out", "other"}, "later");
}

TEST_F(Succession, AWinnerThatWasReplacedInFormat1StaysReplaced) {
  write_file(path = folder / "old", read_file(FORMAT_1_FIXTURE));
  edit(R"(DELETE FROM winners WHERE key_id > 1; UPDATE winners SET cublas_ratio = 2;
          INSERT INTO trials SELECT NULL, key_id, gpu, family, settings, status, reason, source_hash, compiler, driver,
            registers, stack_bytes, spill_bytes, time_us, spread, samples, method, made_at FROM winners)");
  copy("old", "new");
  edit(R"(UPDATE winners SET cublas_ratio = 1.5, time_us = 77, made_at = datetime(made_at, '+1 day'),
            (source_hash, kernel_hash) = (SELECT source_hash, kernel_hash FROM general_kernels))");
  merge({"old", "new"}, "both");
  EXPECT_EQ(ask("SELECT cublas_ratio FROM winners"), "1.5");
  copy("new", "busy");
  edit("UPDATE winners SET spread = 0.3");
  merge({"old"}, "busy");
  EXPECT_EQ(ask("SELECT cublas_ratio FROM winners"), "2.0") << "what a busy GPU replaced comes back";
  EXPECT_EQ(merge({"old"}, "new").winners, (TableChange{0, 0, 1}));
}

TEST_F(Succession, AWinnerStaysReplacedThoughItsSuccessorIsWrong) {
  tune("new", measured_key(), sample_kernel("first"), 1.3);
  copy("new", "old");
  tune("new", measured_key(), sample_kernel("second"), 1.2);
  edit("DELETE FROM former_winners");  // as format 1 has none
  condemn("knowing", measured_key(2), sample_kernel("second"));
  expect_winner({"old", "new", "knowing"}, "");
}

TEST_F(Succession, AWrongKernelInAFileOfFormat1IsSkippedAndThenWithdrawn) {
  write_file(path, read_file(FORMAT_1_FIXTURE));
  edit(R"(UPDATE trials SET status = 'wrong_result', source_hash = (SELECT source_hash FROM winners WHERE key_id = 1)
          WHERE trial_id = (SELECT max(trial_id) FROM trials))");
  const std::vector<Winner> served = Database::open_to_read(path).winners();
  EXPECT_EQ(served.size(), 3);
  const std::vector<Key> unmerged = merge({"tuned.db"}, "out").withdrawn;
  std::vector<Key> withdrawn;
  EXPECT_EQ(Database::open_to_write(folder / "tuned.db", &withdrawn).winners(), served);
  EXPECT_EQ(withdrawn.size(), 1);
  EXPECT_EQ(unmerged, withdrawn);
}

TEST_F(Succession, AKernelThatGaveAWrongResultServesNoProblemAgain) {
  tune("old", measured_key(1), sample_kernel("wrong"), 1.3);
  tune("slower", measured_key(1), sample_kernel("right"), 0.9);
  condemn("knowing", measured_key(2), sample_kernel("wrong"));
  expect_winner({"old", "knowing"}, "");
  expect_winner({"old", "knowing", "slower"}, "right");
  EXPECT_THAT(merge({"knowing"}, "old").withdrawn, ElementsAre(measured_key(1)));
}

TEST_F(Succession, AWrongResultWithdrawsAKernelAtOnceButNotAnotherCompilersBuild) {
  const Kernel kernel = sample_kernel("wrong");
  tune("out", measured_key(1), kernel);
  edit("UPDATE winners SET compiler = 'NVRTC 12.4'");
  tune("out", measured_key(2), kernel);
  GeneralKernel general = general_with(kernel);
  general.source_hash = winner_with(kernel).trial.source_hash;
  open("out").store_general_kernel(general, kernel);
  condemn("out", measured_key(3), kernel);
  EXPECT_EQ(ask("SELECT group_concat(m) FROM best"), "1");
  EXPECT_THAT(open("out").general_kernels(), IsEmpty());
}

TEST_F(Succession, AUsersKernelIsWrongOnlyOnTheProblemWhereItWas) {
  const auto key = [](int m) { return Key{measured_key().target, measured_key(m).problem, "my.cu:k@1"}; };
  for (const int m : {1, 2}) tune("out", key(m), sample_kernel());
  condemn("out", key(2), sample_kernel());
  EXPECT_EQ(ask("SELECT group_concat(m) FROM best"), "1");
}

TEST_F(Succession, AnIdleGpusWinnerBeatsABusyOnesWhateverTheirRatios) {
  tune("idle", measured_key(), sample_kernel("idle"), 1);
  tune("shared", measured_key(), sample_kernel("shared"), 2);
  edit("UPDATE winners SET method = method || ', on a shared GPU'");
  tune("unsteady", measured_key(), sample_kernel("unsteady"), 3);
  edit("UPDATE winners SET spread = 0.3");
  expect_winner({"idle", "shared", "unsteady"}, "idle");
}

TEST_F(Succession, EstimatesGoByTheCostModelWhateverTheirHashes) {
  const Key key{{86, "", 0}, dense_problem(2048, 2048, 2048), ""};
  std::mt19937 random(1);
  const Config simt =
      Space(family_named("simt"), make_task(key.problem, arch_of(86).typical_gpu())).sample(random)->config();
  for (const auto& [slow, fast] : {std::pair{"a", "b"}, std::pair{"b", "a"}}) {
    for (const auto& [name, config] :
         {std::pair{slow, simt}, std::pair{fast, general_candidate(arch_of(86), {}).config()}}) {
      Winner winner = winner_with(sample_kernel(name), key);
      winner.trial.config = config;
      ASSERT_TRUE(open(concat(slow, name)).store_winner(winner, sample_kernel(name), ""));
    }
    expect_winner({concat(slow, slow), concat(slow, fast)}, fast);
  }
}

TEST_F(Succession, GeneralKernelsServeEveryDriverThatAnyDidAndCheckedOnesStay) {
  const std::tuple<const char*, int, bool> kernels[] = {{"checked-13", 13000, true},
                                                        {"unchecked-12", 12040, false},
                                                        {"unchecked-13", 13000, false},
                                                        {"unchecked-14", 14000, false}};
  for (const auto& [name, driver, checked] : kernels) store_general("searched", name, driver, checked);
  EXPECT_EQ(names_in("general_kernels"), "checked-13 unchecked-12");
  store_general("searched", "checked-12", 12040, true);
  EXPECT_EQ(names_in("general_kernels"), "checked-12 checked-13");

  for (const auto& [name, driver, checked] : kernels | std::views::reverse) {
    store_general(name, name, driver, checked);
    merge({name}, "merged");
  }
  EXPECT_EQ(names_in("general_kernels"), "checked-13 unchecked-12");
}

TEST_F(Succession, AFileOfFormat1IsReadAsItIsAndMigratedWhole) {
  write_file(path, read_file(FORMAT_1_FIXTURE));
  const auto all_of = [](const Database& database) {
    std::vector<Trial> trials;
    database.for_each_trial([&](const Key& /*key*/, const Trial& trial) { trials.push_back(trial); });
    return std::tuple(database.winners(), database.general_kernels(), trials);
  };
  const Database reader = Database::open_to_read(path);
  const auto before = all_of(reader);
  EXPECT_THAT(std::get<1>(before),
              testing::AllOf(testing::SizeIs(4), Each(testing::Field(&GeneralKernel::checked, true))));
  EXPECT_EQ(ask("SELECT * FROM pragma_user_version"), "1");
  EXPECT_EQ(all_of(Database::open_to_write(path)), before);
  EXPECT_EQ(all_of(reader), before);
  EXPECT_EQ(ask("SELECT * FROM pragma_user_version"), "2");
  EXPECT_EQ(integrity(), "ok");
}

}  // namespace
}  // namespace gemmtune::test
