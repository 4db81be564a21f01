#include "tuner/process/compile_pool.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>

#include "tuner/process/interrupt.hpp"

namespace gemmtune {
namespace {

/// The source, the target and whether to have lines; then for a user's file its name, and its flags, names and headers,
/// each after a tag.
Message pack(const CompileJob& job) {
  Message message{job.source, job.target, job.with_lines ? "lines" : ""};
  if (!job.user) return message;
  message.push_back(job.user->file_name);
  for (const std::string& flag : job.user->flags) message.insert(message.end(), {"flag", flag});
  for (const std::string& name : job.user->names) message.insert(message.end(), {"name", name});
  for (const auto& [name, text] : job.user->headers) message.insert(message.end(), {"header", name, text});
  return message;
}

CompileJob unpack(const Message& message) {
  CompileJob job{message.at(0), message.at(1), std::nullopt, !message.at(2).empty()};
  if (message.size() == 3) return job;
  UserOptions& user = job.user.emplace();
  user.file_name = message[3];
  for (auto part = message.begin() + 4; part != message.end();) {
    const std::string& tag = *part++;
    if (tag == "flag") user.flags.push_back(*part++);
    if (tag == "name") user.names.push_back(*part++);
    if (tag == "header") user.headers.push_back({*part++, *part++});
  }
  return job;
}

}  // namespace

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

CompilePool::CompilePool(const Command& worker, CubinCache& cache, Seconds patience)
    : cache_(cache), patience_(patience) {
  const InterruptsHeld left_to_main_thread;
  for (int core = usable_cores(); core > 0; --core) threads_.emplace_back(&CompilePool::work, this, worker);
}

CompilePool::~CompilePool() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

CompilePool::Future CompilePool::submit(const CompileJob& job) {
  const std::scoped_lock lock(mutex_);
  Future& future = unfinished_[job.hash()];
  if (!future.valid()) {
    queue_.push_back({job, {}});
    future = queue_.back().promise.get_future().share();
    changed_.notify_one();
  }
  return future;
}

std::optional<CompilePool::Order> CompilePool::next_order() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closing_ || !queue_.empty(); });
  if (closing_) return std::nullopt;
  Order order = std::move(queue_.front());
  queue_.pop_front();
  return order;
}

void CompilePool::work(const Command& command) {
  Worker worker(command);
  while (auto order = next_order()) {
    try {
      order->promise.set_value(compile(worker, order->job));
    } catch (...) {
      order->promise.set_exception(std::current_exception());
    }
    const std::scoped_lock lock(mutex_);
    unfinished_.erase(order->job.hash());
  }
}

CompileResult CompilePool::compile(Worker& worker, const CompileJob& job) {
  if (auto cached = cache_.find(job)) return {std::move(*cached)};
  ++misses_;
  try {
    const Message reply = worker.ask(pack(job), patience_);
    if (reply.size() == 1) throw Error(reply[0]);
    const Compiled compiled{reply[0], reply[1], {reply.begin() + 3, reply.end()}, reply[2]};
    // A job's hash covers the headers that there are, not those that may yet be supplied.
    if (compiled.log.find("open source file") == std::string::npos) cache_.store(job, compiled);
    return {compiled};
  } catch (const DeadlineMissed& error) {
    return {{"", std::string("compiling: ") + error.what()}, true};
  } catch (const WorkerDied& error) {
    return {{"", std::string("error in the compiler: ") + error.what()}};
  }
}

void serve_compiles(const Nvrtc& nvrtc) {
  setpriority(PRIO_PROCESS, 0, 10);  // the process that feeds the GPU comes first
  // Each compile would hand its memory back to the system, and the next would fault it all in again.
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  serve([&](const Message& request) -> Message {
    try {
      const Compiled compiled = nvrtc.compile(unpack(request));
      Message reply{compiled.image, compiled.log, compiled.ptx};
      reply.insert(reply.end(), compiled.symbols.begin(), compiled.symbols.end());
      return reply;
    } catch (const Error& error) {
      return {error.what()};
    }
  });
}

}  // namespace gemmtune
