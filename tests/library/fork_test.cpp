// Applications that fork, as servers and data loaders do.
#include <thread>

#include "tests/db/child.hpp"
#include "tests/library/mocked.hpp"
#include "tuner/workload/reading.hpp"

namespace gemmtune::test {
namespace {

using Forking = Mocked;

TEST_F(Forking, AChildLooksUpWhateverAnotherThreadWasDoing) {
  store_general();
  const Handle handle = open();
  const std::jthread busy([&](const std::stop_token& stop) {
    for (int m = 1; !stop.stop_requested(); ++m) {
      std::ignore = handle.lookup(Shape(m, 64, 64), 86);
      if (m % 1000 == 0) std::ignore = open().lookup(Shape(m, 64, 64), 86);
    }
  });
  for (int fork = 0; fork < 60; ++fork) {
    const Child child([&] {
      alarm(30);  // ends a hang
      EXPECT_EQ(handle.lookup(Shape(7, 72, 64), 86).match, GEMMTUNE_MATCH_NEAREST);
      EXPECT_EQ(open().lookup(Shape(7, 72, 64), 86).match, GEMMTUNE_MATCH_NEAREST);
    });
    ASSERT_TRUE(child.succeeds());
  }
}

TEST_F(Forking, AChildRecordsItsOwnCallsAndNotItsParents) {
  store_general();
  const Variable record("GEMMTUNE_RECORD", folder / "shapes.csv");
  {
    const Handle handle = open();
    for (int call = 0; call < 1000; ++call) run(handle, tuned);
    for (const int calls : {0, 0, 7}) {
      const Child child([&] {
        for (int call = 0; call < calls; ++call) run(handle, tuned);
        std::exit(0);
      });
      ASSERT_TRUE(child.succeeds());
    }
  }
  EXPECT_EQ(read_shapes(folder / "shapes.csv", {}).workload.at(0).count, 1007);
}

}  // namespace
}  // namespace gemmtune::test
