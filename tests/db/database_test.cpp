// What goes into a database comes out again, and what must not go in is refused.
#include <algorithm>
#include <limits>

#include "tests/db/samples.hpp"

namespace gemmtune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Records : public WithDatabasePath {
 protected:
  Database database = Database::open_to_write(path);
  const Kernel first = sample_kernel("first");
  const Kernel second = sample_kernel("second");
};

/// Keys that each differ from the first in one field.
std::vector<Key> neighbouring_keys() {
  Key base = measured_key();
  base.problem.lda = base.problem.ldb = base.problem.ldc = 1024;
  std::vector<Key> keys = {base};
  const auto another = [&]() -> Key& { return keys.emplace_back(base); };
  another().target.arch = 100;
  another().target.gpu = "NVIDIA H200";
  another().target.sm_count = 114;
  another().problem.m = 64;
  another().problem.n = 64;
  another().problem.k = 64;
  another().problem.layout = Layout::tn;
  another().problem.layout = Layout::nt;
  another().problem.lda = 2048;
  another().problem.ldb = 2048;
  another().problem.ldc = kLargestSize;
  another().problem.aligned = false;
  another().problem.accumulate = Accumulate::f16;
  another().source_template = "it's mine";
  return keys;
}

TEST_F(Records, TrialsOfEveryStatusComeBackOldestFirst) {
  std::vector<Trial> trials = {timed_trial(3), timed_trial(0.1), timed_trial(3)};
  for (const char* name : {"compile_error", "local_memory", "wrong_result", "fault", "timeout"}) {
    Trial& trial = trials.emplace_back(untimed_trial());
    trial.status = parse_status(name);
    trial.reason = concat("it's\n", '\0', name);
    trial.stack_bytes = 16;
    trial.spill_bytes = 8;
  }
  database.add_trials(measured_key(), std::span(trials).first(2));
  database.add_trials(measured_key(), std::span(trials).subspan(2));

  EXPECT_EQ(Database::open_to_read(path).trials(measured_key()), trials);
  EXPECT_EQ(ask("SELECT count(*) FROM trials WHERE made_at > datetime('now', '-1 hour')"), "8");
}

TEST_F(Records, EveryFieldOfAKeySetsItApartAndOrdersIt) {
  std::vector<Key> keys = neighbouring_keys();
  keys.push_back(estimated_key());
  for (const Key& key : keys) {
    database.add_trials(key, std::vector{untimed_trial()});
    EXPECT_TRUE(database.store_winner(winner_with(first, key), first, ""));
  }

  std::ranges::sort(keys);
  std::vector<Winner> winners;
  for (const Key& key : keys) {
    EXPECT_EQ(database.winner(key), winners.emplace_back(winner_with(first, key)));
    EXPECT_EQ(database.trials(key).size(), 1);
  }
  EXPECT_EQ(database.winners(), winners);
  std::vector<Key> visited;
  database.for_each_trial([&](const Key& key, const Trial&) { visited.push_back(key); });
  EXPECT_EQ(visited, keys);
  EXPECT_EQ(ask("SELECT count(*) FROM kernels"), "1");
}

TEST_F(Records, VisitingTrialsLocksNobodyOutAndSkipsNewOnes) {
  std::vector<Trial> trials;
  for (int time = 1; time <= 2500; ++time) trials.push_back(timed_trial(time));
  database.add_trials(measured_key(), trials);

  std::vector<Trial> visited;
  Database::open_to_read(path).for_each_trial([&](const Key& key, const Trial& trial) {
    if (visited.empty()) database.add_trials(key, std::vector{trial});
    visited.push_back(trial);
  });
  EXPECT_EQ(visited, trials);
}

TEST_F(Records, AWinnerReplacesOnlyTheRivalThatItRaced) {
  EXPECT_FALSE(database.store_winner(winner_with(first), first, second.hash()));
  EXPECT_EQ(database.winner(measured_key()), std::nullopt);
  EXPECT_TRUE(database.store_winner(winner_with(first), first, ""));

  EXPECT_FALSE(database.store_winner(winner_with(second), second, ""));
  EXPECT_FALSE(database.store_winner(winner_with(second), second, second.hash()));
  EXPECT_THAT(database.winners(), ElementsAre(winner_with(first)));
  EXPECT_EQ(ask("SELECT count(*) FROM kernels"), "1");

  EXPECT_TRUE(database.store_winner(winner_with(second), second, first.hash()));
  EXPECT_THAT(database.winners(), ElementsAre(winner_with(second)));
  EXPECT_EQ(database.kernel(first.hash()), first);
  EXPECT_EQ(database.kernel(second.hash()), second);
}

TEST_F(Records, AWinnerThatDefendsItsPlaceGetsItsNewTime) {
  Winner winner = winner_with(first);
  ASSERT_TRUE(database.store_winner(winner, first, ""));
  winner.trial = timed_trial(16);
  EXPECT_TRUE(database.store_winner(winner, first, first.hash()));
  EXPECT_EQ(database.winner(winner.key), winner);
  EXPECT_EQ(ask("SELECT round(tflops, 3) FROM best"), "2.097");
}

TEST_F(Records, AGeneralKernelReplacesThatOfItsLayoutAndIsNoWinner) {
  database.store_general_kernel(general_with(first, Layout::tn), first);
  database.store_general_kernel(general_with(first), first);
  database.store_general_kernel(general_with(second), second);
  EXPECT_THAT(database.general_kernels(), ElementsAre(general_with(second), general_with(first, Layout::tn)));
  EXPECT_THAT(database.winners(), IsEmpty());
}

TEST_F(Records, ASearchIsFinishedForItsKeyAndFingerprintAlone) {
  database.mark_finished(measured_key(), "a");
  database.mark_finished(measured_key(), "a");
  EXPECT_TRUE(database.is_finished(measured_key(), "a"));
  EXPECT_FALSE(database.is_finished(measured_key(), "b"));
  EXPECT_FALSE(database.is_finished(estimated_key(), "a"));
}

TEST_F(Records, ARecipeFromANewerVersionIsLeftToTheCaller) {
  const Kernel newer{"image", concat("recipe version=", kRecipeVersion + 1, "\nunheard of"), 14000};
  ASSERT_TRUE(database.store_winner(winner_with(newer), newer, ""));
  EXPECT_EQ(database.kernel(newer.hash()), newer);
}

TEST_F(Records, RowsOfOtherTypesOrEpiloguesAreNotReturned) {
  for (const char* change :
       {"input_type = 'bf16'", "output_type = 'f8'", "batch = 8, groups = 2", "epilogue = 'softmax'"}) {
    fill();
    edit(concat("UPDATE keys SET ", change, "; UPDATE general_kernels SET ", change));
    EXPECT_THAT(database.winners(), IsEmpty());
    EXPECT_THAT(database.general_kernels(), IsEmpty());
    EXPECT_THAT(database.trials(measured_key()), IsEmpty());
    database.for_each_trial([&](const Key&, const Trial&) { ADD_FAILURE() << change; });
  }
}

TEST_F(Records, ASenselessTimeIsRefusedWithItsWholeBatch) {
  using Limits = std::numeric_limits<double>;
  for (const double time : {0.0, -1.0, Limits::infinity(), Limits::quiet_NaN()}) {
    Winner winner = winner_with(first);
    winner.trial = timed_trial(time);
    const std::vector trials = {timed_trial(), winner.trial};
    EXPECT_THAT(Action([&] { database.add_trials(winner.key, trials); }), fails_with<Error>("a tim"));
    EXPECT_THAT(Action([&] { (void)database.store_winner(winner, first, ""); }), fails_with<Error>("a tim"));
  }
  EXPECT_EQ(ask("SELECT count(*) FROM keys"), "0");
}

TEST_F(Records, AnEstimateIsNeverStoredWithATime) {
  Winner winner = winner_with(first, estimated_key());
  winner.trial = timed_trial();
  const auto refused = fails_with<Error>("an estimate has no time");
  EXPECT_THAT(Action([&] { database.add_trials(winner.key, std::vector{winner.trial}); }), refused);
  EXPECT_THAT(Action([&] { (void)database.store_winner(winner, first, ""); }), refused);
}

TEST_F(Records, ATrialThatFailedSpilledOrWasNotTimedNeverWins) {
  Winner winner = winner_with(first);
  const Action store_winner = [&] { (void)database.store_winner(winner, first, ""); };
  winner.trial.stack_bytes = 8;
  EXPECT_THAT(store_winner, fails_with<Error>("no local memory"));
  winner.trial = timed_trial();
  winner.trial.status = Status::wrong_result;
  EXPECT_THAT(store_winner, fails_with<Error>("passed its trial"));
  winner.trial = untimed_trial();
  EXPECT_THAT(store_winner, fails_with<Error>("has a time"));
  EXPECT_EQ(ask("SELECT count(*) FROM kernels"), "0");
}

TEST_F(Records, WhatCouldNotBeReadBackIsNotStored) {
  Trial trial = timed_trial();
  EXPECT_THROW(database.add_trials(measured_key(0), std::vector{trial}), Error);
  trial.config.settings.push_back({"NAME", "two words"});
  EXPECT_THROW(database.add_trials(measured_key(), std::vector{trial}), Error);
  EXPECT_EQ(ask("SELECT count(*) FROM keys"), "0");
}

}  // namespace
}  // namespace gemmtune::test
