#include "tuner/measure/green_context.hpp"

#include <fmt/core.h>

#include <utility>

#include "runtime/gpu.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

using cuda::Function;
using cuda::Handle;
using cuda::Result;
using cuda::SmResource;

/// The driver rounds their number up to what the architecture can set apart.
std::optional<SmResource> wanted_sms(int device) {
  const std::optional<std::string> text = environment_variable("GEMMTUNE_SMS");
  if (!text) return std::nullopt;
  SmResource all;
  Function<Result(int, SmResource*, int)>("cuDeviceGetDevResource")(device, &all, cuda::kResourceSms);
  const std::int64_t count = parse_integer(*text).value_or(0);
  if (std::cmp_equal(count, all.sm_count)) return std::nullopt;
  const Function<Result(SmResource*, unsigned*, const SmResource*, SmResource*, unsigned, unsigned)> split(
      "cuDevSmResourceSplitByCount");
  SmResource some;
  unsigned groups = 1;
  if (count < 1 || std::cmp_greater(count, all.sm_count) ||
      split.attempt(&some, &groups, &all, nullptr, 0, static_cast<unsigned>(count)) != 0 || groups == 0)
    throw InputError(fmt::format("GEMMTUNE_SMS is {}, but GPU {} can't set so many of its {} SMs apart", quote(*text),
                                 device, all.sm_count));
  return some;
}

}  // namespace

Gpu describe_share(int device) {
  Gpu gpu = describe_gpu(device);
  if (const auto sms = wanted_sms(device)) gpu.sm_count = static_cast<int>(sms->sm_count);
  return gpu;
}

// The primary context is the one that cuBLAS works in, and a green one is a part of it.
Handle open_context(int device) {
  Handle context = nullptr;
  cuda::driver().retain_primary_context(&context, device);
  if (auto sms = wanted_sms(device)) {
    constexpr unsigned kWithDefaultStream = 1;
    Handle description = nullptr;
    Handle green = nullptr;
    Function<Result(Handle*, SmResource*, unsigned)>("cuDevResourceGenerateDesc")(&description, &*sms, 1);
    Function<Result(Handle*, Handle, int, unsigned)>("cuGreenCtxCreate")(&green, description, device,
                                                                         kWithDefaultStream);
    cuda::driver().context_of_green(&context, green);
  }
  return context;
}

}  // namespace gemmtune
