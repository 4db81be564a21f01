// The results of all searches, in one SQLite file.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <map>
#include "db/records.hpp"

namespace gemmtune {

namespace sqlite {
class Connection;
}

/// Many processes may use one file at once; a `Database` is for one thread at a time. Every write is one short
/// transaction. Failures name the file and the cause: an InputError if the file can't be used as it is (missing,
/// damaged, foreign, too new, read-only), an Error otherwise (a full disk, a lock that is never released).
class Database {
 public:
  /// Never changes what the file holds, and creates nothing beside it. If a writer was killed as it committed, the
  /// file can't be read until that is undone: a reader does so if it may, and otherwise says who can.
  static Database open_to_read(const std::filesystem::path& path);

  /// Empty only if there surely is no such file.
  static std::optional<Database> open_if_present(const std::filesystem::path& path);

  /// Creates the file and its folders if need be. A file that can't be used is refused here, and left as it was.
  /// `withdrawn` gets the keys whose winners an older version had kept despite a wrong result; readers skip those.
  static Database open_to_write(const std::filesystem::path& path, std::vector<Key>* withdrawn = nullptr);

  Database(Database&& other) noexcept;
  Database& operator=(Database&& other) noexcept;
  ~Database();

  /// A wrong result withdraws every kernel of the same source and compiler, though one of a user's template only for
  /// this key. Returns the keys that lost their winners so.
  std::vector<Key> add_trials(const Key& key, std::span<const Trial> trials);

  /// Why the trial's kernel must never serve the key, if so.
  [[nodiscard]] std::optional<std::string> known_wrong_result(const Key& key, const Trial& trial) const;

  /// Oldest first. A config may appear more than once.
  [[nodiscard]] std::vector<Trial> trials(const Key& key) const;

  /// All trials, in the order of their keys, then oldest first, without holding them all in memory.
  /// No lock is held while `visit` runs; trials added meanwhile are left out.
  void for_each_trial(const std::function<void(const Key&, const Trial&)>& visit) const;

  /// Stores the winner with its kernel, provided that the winner now stored is the one that it was compared with:
  /// that with kernel `rival_hash`, or none if that is empty. False if another process has stored a different one.
  /// Here and for general kernels, the `kernel_hash` that is stored is always that of `kernel`.
  [[nodiscard]] bool store_winner(const Winner& winner, const Kernel& kernel, const std::string& rival_hash);

  [[nodiscard]] std::optional<Winner> winner(const Key& key) const;

  /// In the order of their keys.
  [[nodiscard]] std::vector<Winner> winners() const;

  /// Former winners that load on a driver on which their successors don't. For each key, the best comes first.
  [[nodiscard]] std::vector<Winner> winners_for_older_drivers() const;

  /// Replaces the one for the same architecture, kind and oldest driver. An unchecked kernel is
  /// kept only for drivers that no checked one serves.
  void store_general_kernel(const GeneralKernel& general, const Kernel& kernel);

  /// Of those for one architecture and kind, the best comes first.
  [[nodiscard]] std::vector<GeneralKernel> general_kernels() const;

  /// Throws an InputError if it is missing, doesn't match its hash, or has a recipe that makes no sense.
  /// Kernels are never deleted, so a reader can fetch that of a winner which has since been replaced.
  [[nodiscard]] Kernel kernel(const std::string& hash) const;

  /// Enough to know whether a kernel can run, and how. Its hash can't be checked without the image.
  [[nodiscard]] Kernel kernel_without_image(const std::string& hash) const;

  void store_rates(const Target& target, const MeasuredRates& rates);
  [[nodiscard]] std::map<Target, MeasuredRates> rates() const;

  /// A search's `fingerprint` covers everything that decides its outcome, so that repeating it can be skipped.
  void mark_finished(const Key& key, const std::string& fingerprint);
  [[nodiscard]] bool is_finished(const Key& key, const std::string& fingerprint) const;

 private:
  explicit Database(std::unique_ptr<sqlite::Connection> connection);

  std::unique_ptr<sqlite::Connection> connection_;
};

}  // namespace gemmtune
