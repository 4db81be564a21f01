#include "tuner/search/fleet.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <numeric>

#include <fmt/core.h>
#include "tuner/process/interrupt.hpp"
#include "tuner/search/shard.hpp"

namespace gemmtune {
namespace {

/// Interrupts are left to the main thread, which writes nothing meanwhile.
template <class Work>
auto in_thread(Work work) {
  const InterruptsHeld for_good;
  return std::async(std::launch::async, std::move(work));
}

/// A problem that two shares had in common, as a range's point and on its own, is listed once.
std::vector<Outcome> in_order_of(const Workload& workload, const std::vector<Outcome>& outcomes) {
  std::map<std::pair<std::ptrdiff_t, Problem>, Outcome> ordered;
  for (const Outcome& outcome : outcomes) {
    const Problem& problem = outcome.entry.problem;
    const auto entry = std::ranges::find_if(workload, [&](const WorkloadEntry& one) { return one.includes(problem); });
    ordered.insert_or_assign({entry - workload.begin(), problem}, outcome);
  }
  std::vector<Outcome> listed;
  listed.reserve(ordered.size());
  for (auto& [place, outcome] : ordered) listed.push_back(std::move(outcome));
  return listed;
}

class Fleet {
 public:
  Fleet(std::span<const Post> posts, Builder& builder, const std::filesystem::path& database,
        const SearchEvents& events)
      : posts_(posts), builder_(builder), database_(database), events_(events), shares_done_(posts.size()) {}

  std::vector<Outcome> run(const Workload& workload) {
    std::map<Target, std::vector<std::size_t>> kinds;
    for (std::size_t i = 0; i < posts_.size(); ++i) kinds[target_of(posts_[i].device.gpu)].push_back(i);
    std::vector<std::future<std::vector<Outcome>>> teams;
    teams.reserve(kinds.size());
    for (const auto& kind : kinds) teams.push_back(in_thread([&] { return run_team(workload, kind.second); }));
    std::vector<Outcome> outcomes;
    for (auto& team : teams) std::ranges::move(team.get(), std::back_inserter(outcomes));
    return outcomes;
  }

 private:
  std::vector<Outcome> run_team(const Workload& workload, std::vector<std::size_t> team) {
    std::vector<Outcome> outcomes;
    for (Workload left = workload; !left.empty();) {
      std::vector<Workload> shares;
      for (int place = 1; place <= std::ssize(team); ++place)
        shares.push_back(share_of(left, {place, static_cast<int>(team.size())}));
      std::vector<std::future<std::vector<Outcome>>> searches;
      searches.reserve(team.size());
      for (std::size_t i = 0; i < team.size(); ++i)
        searches.push_back(in_thread([this, &share = shares[i], post = team[i]] { return run_post(share, post); }));

      left.clear();
      std::vector<std::size_t> healthy;
      for (std::size_t i = 0; i < team.size(); ++i) {
        try {
          std::ranges::move(searches[i].get(), std::back_inserter(outcomes));
          healthy.push_back(team[i]);
        } catch (const InputError&) {
          throw;  // no other GPU would do better
        } catch (const Error&) {
          if (healthy.empty() && i + 1 == team.size()) throw;
          std::ranges::copy(shares[i], std::back_inserter(left));
        }
      }
      team = std::move(healthy);
    }
    return in_order_of(workload, outcomes);
  }

  std::vector<Outcome> run_post(const Workload& share, std::size_t index) try {
    const Device& device = posts_[index].device;
    // A worker ends with the thread that started it, so each search starts its own.
    device.worker->stop();
    SearchOptions options = posts_[index].options;
    if (options.budget) *options.budget -= Clock::now() - started_;
    Database database = Database::open_to_write(database_);
    std::vector<Outcome> outcomes = search(share, options, device, builder_, database, events_of(index));
    const std::scoped_lock lock(mutex_);
    shares_done_[index] = 1;
    return outcomes;
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    events_.on_warning(fmt::format("GPU {} drops out: {}", posts_[index].device.index, error.what()));
    throw;
  }

  SearchEvents events_of(std::size_t index) {
    const auto on_progress = [this, index](const WorkloadEntry& entry, double share) {
      const std::scoped_lock lock(mutex_);
      shares_done_[index] = share;
      events_.on_progress(entry,
                          std::reduce(shares_done_.begin(), shares_done_.end()) / static_cast<double>(posts_.size()));
    };
    const auto in_turn = [this](const auto& listener) {
      return [this, &listener](const auto& news) {
        const std::scoped_lock lock(mutex_);
        listener(news);
      };
    };
    return {on_progress, in_turn(events_.on_outcome), in_turn(events_.on_warning)};
  }

  Clock::time_point started_ = Clock::now();
  std::span<const Post> posts_;
  Builder& builder_;
  const std::filesystem::path& database_;
  const SearchEvents& events_;
  std::mutex mutex_;
  std::vector<double> shares_done_;
};

}  // namespace

std::vector<Outcome> search_fleet(const Workload& workload, std::span<const Post> posts, Builder& builder,
                                  const std::filesystem::path& database, const SearchEvents& events) {
  if (posts.size() > 1) return Fleet(posts, builder, database, events).run(workload);
  Database only = Database::open_to_write(database);
  return search(workload, posts.front().options, posts.front().device, builder, only, events);
}

}  // namespace gemmtune
