// Trials in a form small enough to hold a million, in which configs that differ in one setting are quick to find.
#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "db/records.hpp"

namespace gemmtune::report {

/// A place in a `Glossary`.
using Term = std::uint32_t;

std::size_t source_mark(std::string_view source_hash);

/// A config, and what became of it.
struct Entry {
  std::uint64_t fingerprint = 0;  ///< the sum of its family's and its settings' marks, so their order doesn't matter
  std::size_t source = 0;         ///< `source_mark` of what it was built from
  Term family = 0;
  std::span<const Term> settings;  ///< held by the glossary
  Status status = Status::ok;
  bool ran = false;  ///< it got as far as a GPU
  Term cause = 0;    ///< of its rejection
  int registers = 0;
  double microseconds = 0;  ///< 0 if it has no time

  [[nodiscard]] bool is_timed() const { return microseconds > 0; }

  /// The fingerprint of the config that has `other` in place of `own`, and differs in nothing else.
  [[nodiscard]] std::uint64_t twin(Term own, Term other) const;
};

/// Holds each family, setting and cause of rejection once.
class Glossary {
 public:
  /// `settings` stand for the trial's own. Throws an Error if they are malformed.
  [[nodiscard]] Entry enter(const Trial& trial, std::string_view settings);

  [[nodiscard]] const Setting& setting(Term term) const { return terms_[term]; }

  /// Of a family or a cause. Reasons that differ only in their numbers are one cause, in the words of the first.
  [[nodiscard]] const std::string& text(Term term) const { return terms_[term].value; }

  [[nodiscard]] std::optional<Term> find(const Setting& setting) const;
  [[nodiscard]] Config config(const Entry& entry) const;

 private:
  /// The term that is filed under `spelling`; if there is none yet, a new one with what `meaning` returns.
  Term intern(std::string_view spelling, auto meaning);

  std::span<const Term> intern_settings(std::string_view settings);

  std::unordered_map<std::string, Term> places_;
  std::vector<std::string> spellings_;
  std::vector<Setting> terms_;
  std::optional<Term> last_family_;
  std::vector<Term> last_settings_;
  std::shared_ptr<std::pmr::memory_resource> lists_ = std::make_shared<std::pmr::monotonic_buffer_resource>();
};

/// Finds entries by their fingerprints. Of several with one fingerprint, it finds the last.
class EntryIndex {
 public:
  explicit EntryIndex(std::span<const Entry> entries);

  /// Null if there is none.
  [[nodiscard]] const Entry* find(std::uint64_t fingerprint) const { return slots_[slot_of(fingerprint)].entry; }

  /// Has the processor fetch what `find` will need, so that several searches wait for memory together.
  void expect(std::uint64_t fingerprint) const { __builtin_prefetch(&slots_[fingerprint & (slots_.size() - 1)]); }

  /// That of the entry, without a visit to it; 0 if there is none or it has none.
  [[nodiscard]] double microseconds_of(std::uint64_t fingerprint) const {
    return slots_[slot_of(fingerprint)].microseconds;
  }

 private:
  struct Slot {
    std::uint64_t fingerprint = 0;
    const Entry* entry = nullptr;
    double microseconds = 0;
  };

  [[nodiscard]] std::size_t slot_of(std::uint64_t fingerprint) const;

  std::vector<Slot> slots_;
};

/// Leaves each config's last entry: a final overrules a screening round, and a wrong result overrules a time. Returns
/// by what share each time that gave way to another of the same kernel differs from it.
std::vector<double> keep_last_of_each(std::vector<Entry>& entries);

/// Null if none has a time.
const Entry* fastest(std::span<const Entry> entries);

}  // namespace gemmtune::report
