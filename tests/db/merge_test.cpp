// What a merge keeps, and that neither order nor repetition changes it.
#include <random>

#include "tests/db/merging.hpp"

namespace gemmtune::test {
namespace {

using testing::ElementsAre;

class Merge : public WithFilesToMerge {
 protected:
  [[nodiscard]] Database merged() const { return Database::open_to_read(path); }

  [[nodiscard]] std::string times() const {
    return ask("SELECT group_concat(CAST(time_us AS INT), ' ') FROM (SELECT time_us FROM trials ORDER BY trial_id)");
  }

  /// Draws from so few values that files overlap and tie in every way.
  void fill_at_random(const std::string& name, std::mt19937& random) {
    const auto pick = [&random](int count) { return static_cast<int>(random() % static_cast<unsigned>(count)); };
    std::vector<int> sizes{1, 2, 3, 4, 5};
    std::ranges::shuffle(sizes, random);
    for (const int m : std::span(sizes).first(3)) {
      tune(name, measured_key(m), sample_kernel(to_text(pick(2))),
           pick(3) ? std::optional(1.0 + pick(2)) : std::nullopt);
    }
    open(name).store_general_kernel(general_with(sample_kernel()), sample_kernel(to_text(pick(3))));
    edit(concat("UPDATE winners SET time_us = ", 1 + pick(2), "; UPDATE general_kernels SET registers = ", pick(2)));
    edit("UPDATE trials SET made_at = '2020-01-01 00:00:00'; UPDATE winners SET made_at = '2020-01-01 00:00:00'");
    if (pick(2)) tune(name, measured_key(sizes[0]), sample_kernel(to_text(pick(4))), 0.5 + pick(2));
    if (pick(4) == 0) condemn(name, measured_key(9), sample_kernel(to_text(pick(4))));
    for (const char* second : {"2030-01-01 00:00:01", "2030-01-01 00:00:02"})
      add_trials(name, {10.0 + pick(999), 1.0 + pick(2), 1.0 + pick(2)}, second);
  }
};

TEST_F(Merge, TheLatestRatesOfEachGpuStayInEitherOrder) {
  const Target shared{86, "A10", 72};
  const Target alone{75, "T4", 40};
  const MeasuredRates earlier{1600, 400, 500, 20};
  const MeasuredRates later{1695, 512, 600, 30};
  for (const Target& target : {shared, alone}) open("a").store_rates(target, earlier);
  edit("UPDATE rates SET made_at = '2020-01-01 00:00:00'");
  open("b").store_rates(shared, later);
  const std::map<Target, MeasuredRates> expected{{shared, later}, {alone, earlier}};
  merge({"a", "b"}, "ab");
  EXPECT_EQ(merged().rates(), expected);
  merge({"b", "a"}, "ba");
  EXPECT_EQ(merged().rates(), expected);
}

TEST_F(Merge, OneFileIsCopiedWhole) {
  tune("a", measured_key(), sample_kernel(), 1.25);
  tune("a", estimated_key(), sample_kernel("other"));
  add_trials("a", {3, 1, 2, 1}, "2099-01-01 00:00:00");
  open("a").store_general_kernel(general_with(sample_kernel()), sample_kernel());
  const std::string original = content();
  const MergeSummary summary = merge({"a"}, "new/out");
  EXPECT_EQ(content(), original);
  EXPECT_EQ(summary.winners, (TableChange{2, 0, 2}));
  EXPECT_EQ(summary.trials, (TableChange{6, 0, 6}));
  EXPECT_EQ(summary.kernels, (TableChange{2, 0, 2}));
  EXPECT_EQ(summary.general_kernels, (TableChange{1, 0, 1}));
}

TEST_F(Merge, MarksAndWinnersFollowTheirKeysWhateverTheirIds) {
  tune("a", measured_key(1), sample_kernel("one"));
  tune("b", measured_key(2), sample_kernel("two"));
  merge({"b", "a"}, "out");
  EXPECT_TRUE(merged().is_finished(measured_key(1), "by a"));
  EXPECT_TRUE(merged().is_finished(measured_key(2), "by b"));
  EXPECT_FALSE(merged().is_finished(measured_key(1), "by b"));
  EXPECT_EQ(merged().kernel(merged().winners().at(1).kernel_hash), sample_kernel("two"));
}

TEST_F(Merge, TheHigherRatioToCublasWinsAndTimesCountOnlyForWantOfOne) {
  tune("high", measured_key(), sample_kernel("high"), 1.2);
  edit("UPDATE winners SET time_us = 13");
  tune("low", measured_key(), sample_kernel("low"), 0.5);
  tune("none", measured_key(), sample_kernel("none"));
  edit("UPDATE winners SET time_us = 2");
  merge({"low"}, "out");
  EXPECT_EQ(merge({"high"}, "out").winners, (TableChange{0, 1, 1}));
  EXPECT_EQ(merge({"low"}, "out").winners, (TableChange{0, 0, 1}));
  EXPECT_EQ(merged().winners().at(0).kernel_hash, sample_kernel("high").hash());
  merge({"none"}, "out");
  EXPECT_EQ(merged().winners().at(0).kernel_hash, sample_kernel("none").hash());
}

TEST_F(Merge, ATieGoesToTheLowerHash) {
  tune("a", estimated_key(), sample_kernel("a"));
  tune("b", estimated_key(), sample_kernel("b"));
  const std::string lower = std::min(sample_kernel("a").hash(), sample_kernel("b").hash());
  merge({"a", "b"}, "ab");
  EXPECT_EQ(merged().winners().at(0).kernel_hash, lower);
  merge({"b", "a"}, "ba");
  EXPECT_EQ(merged().winners().at(0).kernel_hash, lower);
}

TEST_F(Merge, TwinTrialsStayTwoHoweverOftenTheyAreMerged) {
  add_trials("twins", {7, 7}, "2030-01-01 00:00:00");
  add_trials("single", {7}, "2030-01-01 00:00:00");
  EXPECT_EQ(merge({"single"}, "out").trials.total, 1);
  EXPECT_EQ(merge({"twins", "twins", "single"}, "out").trials, (TableChange{1, 0, 2}));
  EXPECT_EQ(merge({"twins"}, "out").trials, (TableChange{0, 0, 2}));
}

TEST_F(Merge, TrialsAreOldestFirstAndThoseOfOneSecondKeepTheirOrder) {
  add_trials("late", {9, 4, 6}, "2030-01-02 00:00:00");
  add_trials("early", {5, 8, 4}, "2030-01-01 00:00:00");
  merge({"early"}, "late");
  EXPECT_EQ(times(), "5 8 4 9 4 6");
  EXPECT_EQ(ask("SELECT min(made_at) || max(made_at) FROM trials"), "2030-01-01 00:00:002030-01-02 00:00:00");
}

TEST_F(Merge, AFileThatHasGrownAddsOnlyWhatIsNew) {
  add_trials("a", {5, 3}, "2030-01-01 00:00:00");
  merge({"a"}, "out");
  add_trials("a", {4, 1}, "2030-01-01 00:00:00");
  EXPECT_EQ(merge({"a"}, "out").trials.added, 2);
  EXPECT_EQ(times(), "5 3 4 1");
}

TEST_F(Merge, NeitherOrderNorGroupingNorRepetitionMatters) {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<std::string> names{concat(seed, 'a'), concat(seed, 'b'), concat(seed, 'c')};
    for (const std::string& name : names) fill_at_random(name, random);
    merge(names, to_text(seed));
    const std::string expected = content();
    do {
      const std::string inner = join(names, "") + "-inner";
      const std::string outer = join(names, "") + "-outer";
      merge({names[0], names[1]}, inner);
      merge({names[2]}, outer);
      merge({inner}, outer);
      EXPECT_EQ(content(), expected);
      const std::string bytes = read_file(path);
      merge(names, outer);
      EXPECT_TRUE(read_file(path) == bytes);
    } while (std::ranges::next_permutation(names).found);
  }
}

TEST_F(Merge, TheOutputMayBeAmongTheInputsUnderAnyName) {
  tune("out", measured_key(1), sample_kernel());
  tune("a", measured_key(2), sample_kernel());
  std::filesystem::create_symlink("out", folder / "link");
  EXPECT_EQ(merge({"out", "a", "link"}, "out").trials, (TableChange{1, 0, 2}));
}

TEST_F(Merge, EmptyFilesAddNothing) {
  write_file(folder / "blank", "");
  open("tables");
  tune("a", measured_key(), sample_kernel());
  EXPECT_EQ(merge({"blank", "a", "tables"}, "out").winners.total, 1);
  EXPECT_EQ(read_file(folder / "blank"), "");
}

TEST_F(Merge, RowsOfProblemsThatThisVersionIgnoresAreKept) {
  tune("newer", measured_key(), sample_kernel("newer"), 2);
  edit("UPDATE keys SET epilogue = 'softmax'");
  tune("plain", measured_key(), sample_kernel(), 1.25);
  EXPECT_EQ(merge({"newer", "plain"}, "out").winners.total, 2);
  EXPECT_THAT(merged().winners(), ElementsAre(winner_with(sample_kernel())));
}

TEST_F(Merge, TakesMoreFilesThanSqliteCanAttach) {
  constexpr int kFiles = 130;
  tune("model", measured_key(), sample_kernel());
  std::vector<std::string> names;
  for (int m = 1; m <= kFiles; ++m) {
    std::filesystem::copy_file(folder / "model", path = folder / names.emplace_back(to_text(m)));
    edit(concat("PRAGMA synchronous = OFF; UPDATE keys SET m = ", m));
  }
  const MergeSummary summary = merge(names, "out");
  EXPECT_EQ(summary.winners.total, kFiles);
  EXPECT_EQ(summary.trials.total, kFiles);
  EXPECT_EQ(summary.kernels.total, 1);
}

}  // namespace
}  // namespace gemmtune::test
