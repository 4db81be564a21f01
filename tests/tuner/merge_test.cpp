// Shards and `merge` through the program itself, with the real compiler and no GPU.
#include <csignal>
#include <future>
#include <nlohmann/json.hpp>

#include "tests/db/merging.hpp"
#include "tests/program.hpp"

namespace gemmtune::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Json = nlohmann::json;

class MergeCommand : public WithFilesToMerge {
 protected:
  Ran gemmtune(const std::string& arguments) {
    return run_in(folder, "CUDA_VISIBLE_DEVICES= '" GEMMTUNE_PROGRAM "' " + arguments);
  }

  Json json_of(const std::string& arguments) {
    const Ran ran = gemmtune(arguments + " --json");
    EXPECT_EQ(ran.exit_code, 0) << ran.err;
    return Json::parse(ran.out);
  }
};

TEST_F(MergeCommand, ShardsMergeToWhatOneSearchFindsAndResumeAsFinished) {
  const std::string search =
      "search --arch sm_86 --shape 64x64x64 --shape 96x64x128 --family simt --set BM=32 --set BN=32 --set BK=16 "
      "--set TM=4 --set TN=4 --set SPLIT_K=1";
  std::vector<std::size_t> shares;
  for (const int shard : {1, 2, 3})
    shares.push_back(json_of(concat(search, " --shard ", shard, "/3 --db shard-", shard)).size());
  EXPECT_THAT(shares, testing::ElementsAre(1, 1, 0));
  json_of(search + " --db alone");

  EXPECT_EQ(json_of("merge shard-*").at("winners"), 2);
  EXPECT_EQ(json_of("show"), json_of("show --db alone"));
  EXPECT_THAT(gemmtune(search).err, HasSubstr("2 of 2 shapes were tuned already"));
}

TEST_F(MergeCommand, LookupServesAMeasurementOverAnEstimateInEitherOrder) {
  std::filesystem::copy_file(FORMAT_1_FIXTURE, folder / "measured");
  json_of("search --arch sm_90 --shape 128x128x128 --family simt --db estimated");
  const std::string lookup = "lookup --arch sm_90 --shape 128x128x128 --db ";
  EXPECT_EQ(json_of(lookup + "estimated").at("match"), "estimated");
  const Json measured = json_of(lookup + "measured");
  EXPECT_EQ(measured.at("origin"), "measured");

  json_of("merge measured estimated --db both");
  json_of("merge measured --db estimated");
  for (const char* merged : {"both", "estimated"}) {
    EXPECT_EQ(json_of(lookup + merged), measured);
    EXPECT_EQ(json_of(concat("show --shape 128x128x128 --db ", merged)).size(), 2);
  }
}

TEST_F(MergeCommand, SaysWhatChanged) {
  tune("a", measured_key(1), sample_kernel("slow"), 0.9);
  tune("b", measured_key(1), sample_kernel("fast"), 1.1);
  tune("b", measured_key(2), sample_kernel("fast"), 1.1);
  EXPECT_THAT(gemmtune("merge b --db a").out, ContainsRegex("Merged 1 file into a\n.*winners +1 +1 +2\n"));
  const Json again = json_of("merge b b --db a");
  EXPECT_EQ(again.at("inputs"), 2);
  EXPECT_EQ(again.at("winners"), 2);
  EXPECT_EQ(again.at("winners_added"), 0);
  EXPECT_EQ(again.at("winners_replaced"), 0);
}

TEST_F(MergeCommand, ASearchWaitsForALockSayingSoAndCanBeInterruptedMeanwhile) {
  open("results.db");
  const std::string search =
      "CUDA_VISIBLE_DEVICES= '" GEMMTUNE_PROGRAM "' search --arch sm_86 --shape 64x64x64 --family simt";
  const std::string until_it_waits = " 2>log & until grep -q waiting log || ! kill -0 $!; do sleep 0.05; done; ";
  sqlite::Connection holder(path, sqlite::Access::write);
  std::optional<sqlite::Transaction> held(std::in_place, holder, sqlite::Access::write);
  EXPECT_EQ(run_in(folder, search + until_it_waits + "rm log; kill $!; wait $!").exit_code, 128 + SIGTERM);

  auto patient = std::async([&] { return run_in(folder, search + until_it_waits + "touch told; wait $!"); });
  while (!std::filesystem::exists(folder / "told")) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  held.reset();
  EXPECT_EQ(patient.get().exit_code, 0);
  EXPECT_THAT(read_file(folder / "log"), ContainsRegex("waiting for another process, which has locked .*results.db"));
}

TEST_F(MergeCommand, ABadOrAbsentInputIsAUsageError) {
  const Ran missing = gemmtune("merge nowhere.db");
  EXPECT_EQ(missing.exit_code, 2);
  EXPECT_THAT(missing.err, ContainsRegex("nowhere.db.*no such file"));
  EXPECT_EQ(gemmtune("merge").exit_code, 2);
  EXPECT_FALSE(std::filesystem::exists(folder / "results.db"));
}

}  // namespace
}  // namespace gemmtune::test
