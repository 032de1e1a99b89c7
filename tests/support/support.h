#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <string>
#include <vector>

#include "nodulekit/base/error.h"
#include "nodulekit/base/files.h"
#include "nodulekit/data/phantom.h"

namespace nodulekit::test {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pointwise;
using testing::SizeIs;

/// A folder that lasts as long as this does.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    fs::path operator/(const fs::path& name) const { return path_ / name; }
    /// Writes a file and returns its path.
    [[nodiscard]] fs::path file(const fs::path& name, std::string_view text) const;

private:
    fs::path path_;
};

std::string contents(const fs::path& path);
fs::path source_folder();
fs::path program();

/// Empty when NODULEKIT_TEST_DATA is not set.
fs::path real_data();
constexpr const char* no_real_data = "needs real data: set NODULEKIT_TEST_DATA";

/// The message of what `work` throws.
std::string error_of(const std::function<void()>& work);

Phantom small_phantom(std::uint64_t number = 0, int nodules = 4);

/// The same patient with the voxels stored along `axes`, those in `flipped` backwards.
CtVolume stored_as(const CtVolume& volume, const Index& axes, const Index& flipped);

/// The highest probability among the findings inside the nodule, or 0.
double best_hit(const std::vector<Finding>& findings, const Nodule& nodule);

struct Finished {
    int status;
    std::string out;
    std::string err;
};

Finished shell(const std::string& line);

/// Runs the program. `prefix` goes before it on the shell's line, as in "timeout 1".
Finished nodulekit(const std::vector<std::string>& arguments, const std::string& prefix = "");

}  // namespace nodulekit::test
