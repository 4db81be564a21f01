// Opening a database file, and refusing one that can't be used before anything is changed.
#pragma once

#include <filesystem>
#include <memory>

#include "db/sqlite.hpp"

namespace gemmtune {

/// To write, it creates the file and its folders if need be. Its tables come with `schema::upgrade`.
std::unique_ptr<sqlite::Connection> open_database_file(const std::filesystem::path& path, sqlite::Access access);

}  // namespace gemmtune
