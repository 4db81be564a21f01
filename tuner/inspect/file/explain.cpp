#include "tuner/inspect/file/explain.hpp"

#include <algorithm>
#include <climits>
#include <utility>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/inspect/file/call_graph.hpp"
#include "tuner/inspect/file/names.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kColumns = 116;
constexpr std::size_t kMostLines = 8;
constexpr std::size_t kMostCallers = 3;

std::string wrapped(std::string_view prose, std::string_view indent) {
  std::string text;
  std::string line(indent);
  while (!prose.empty()) {
    const std::size_t end = prose.find(' ', prose.starts_with('(') ? prose.find(')') : 0);  // code stays on one line
    const std::string_view word = prose.substr(0, end);
    prose = trim(prose.substr(word.size()));
    if (line.size() + word.size() >= kColumns) text += std::exchange(line, std::string(indent)) + '\n';
    line += fmt::format("{}{}", line == indent ? "" : " ", word);
  }
  return text + line + '\n';
}

/// `my.cu:17: sum += a[i];`
std::string quoted_line(const SourcePlace& place, const SourceBook& sources) {
  return fmt::format("{}:{}: {}\n", excerpt(sources.file_of(place), PATH_MAX), place.line,
                     excerpt(sources.text_of(place), kColumns));
}

/// Of many lines, those with the most instructions.
std::string lines_text(const LineUses& uses, const SourceBook& sources) {
  std::vector<SourcePlace> places;
  for (const auto& [place, use] : uses) places.push_back(place);
  std::ranges::stable_sort(places, std::greater(),
                           [&](const SourcePlace& place) { return uses.at(place).loads + uses.at(place).stores; });
  places.resize(std::min(places.size(), kMostLines));
  std::ranges::sort(places);

  std::string text;
  for (const SourcePlace& place : places) {
    text += "    " + quoted_line(place, sources);
    for (std::size_t shown = 0; const SourcePlace& caller : uses.at(place).called_from) {
      if (shown++ < kMostCallers) text += "      called from " + quoted_line(caller, sources);
    }
  }
  if (uses.size() > places.size()) text += fmt::format("    and {} more\n", uses.size() - places.size());
  return uses.empty() ? "    The compiler's output shows no line for it.\n" : text;
}

/// A function that was compiled by itself has a section of its own. Otherwise the kernel's section has copies of them,
/// also of some that it can't reach.
std::vector<LocalAccess> accesses_of(const KernelResources& kernel, std::string_view cubin,
                                     const std::vector<PtxFunction>& ptx) {
  std::vector<LocalAccess> accesses;
  for (const FunctionResources& function : kernel.functions)
    std::ranges::copy(local_accesses(cubin, function.symbol), std::back_inserter(accesses));
  std::erase_if(accesses, [&](const LocalAccess& access) {
    const auto next = std::ranges::upper_bound(ptx, access.ptx_line, {}, &PtxFunction::first_line);
    return next != ptx.begin() &&
           std::ranges::count(kernel.functions, std::prev(next)->symbol, &FunctionResources::symbol) == 0;
  });
  return accesses;
}

}  // namespace

std::string excerpt(std::string_view text, std::size_t most_bytes) {
  std::size_t end = std::min(text.size(), most_bytes);
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;  // not inside a character
  std::string shown = fmt::format("{}{}", text.substr(0, end), end < text.size() ? "..." : "");
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return shown;
}

CompileJob listing_job(CompileJob job) {
  job.source = with_neutral_name(job.source);
  job.with_lines = true;
  return job;
}

std::vector<Diagnosis> diagnose_all(const std::vector<KernelResources>& kernels, const Compiled& listing,
                                    const SourceBook& sources) {
  const std::string& cubin = listing.image;
  const std::vector<PtxFunction> ptx = read_ptx(listing.ptx);
  const std::vector<KernelResources> listed =
      cubin.empty() ? std::vector<KernelResources>() : with_reachable_functions(listing, ptx);
  std::vector<Diagnosis> diagnoses;
  for (const KernelResources& kernel : kernels) {
    // The symbol of a kernel in an unnamed namespace changes with the text of its file.
    const auto twin = std::ranges::find(listed, signature_of(kernel.symbol),
                                        [](const KernelResources& other) { return signature_of(other.symbol); });
    const bool has_lines = twin != listed.end() && twin->uses_local_memory() == kernel.uses_local_memory();
    diagnoses.push_back(has_lines ? diagnose(*twin, accesses_of(*twin, cubin, ptx), ptx, sources)
                                  : diagnose(kernel, {}, {}, sources));
  }
  return diagnoses;
}

std::string diagnosis_text(const Diagnosis& diagnosis, const SourceBook& sources) {
  std::string text;
  for (const auto& [cause, uses] : diagnosis.causes) {
    text += fmt::format("  Local memory from {}\n{}", text_of(cause).summary, lines_text(uses, sources));
    if ((cause == Cause::alternating_index || cause == Cause::guarded_flip) && !diagnosis.flips.empty())
      text += "    The index flips at\n" + lines_text(diagnosis.flips, sources);
    if (!diagnosis.is_cured) text += wrapped(fmt::format("Cure: {}", diagnosis.advice_on(cause)), "    ");
  }
  if (!diagnosis.bystanders.empty())
    text += "  These lines touch it too, but don't cause it\n" + lines_text(diagnosis.bystanders, sources);
  return text;
}

std::string explain_local_memory(const Nvrtc& nvrtc, const CompileJob& job, std::string_view symbol) {
  const Compiled listing = nvrtc.compile(listing_job(job));
  if (listing.image.empty()) return "  It doesn't compile with line information, so no lines can be shown.\n";
  std::vector<KernelResources> kernels = read_resources(listing.log);
  std::erase_if(kernels, [&](const KernelResources& kernel) {
    return !kernel.uses_local_memory() || (!symbol.empty() && signature_of(kernel.symbol) != signature_of(symbol));
  });

  const UserOptions user = job.user.value_or(UserOptions{"kernel.cu"});
  const SourceBook sources(user.file_name, job.source, user.headers);
  std::string text;
  for (std::size_t index = 0; const Diagnosis& diagnosis : diagnose_all(kernels, listing, sources)) {
    if (kernels.size() > 1) text += fmt::format("  In {}:\n", kernel_name_of(kernels[index++].symbol));
    text += diagnosis_text(diagnosis, sources);
  }
  return text;
}

}  // namespace gemmtune
