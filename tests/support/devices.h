#pragma once

#include "pipeline/models.h"
#include "support/support.h"

namespace nodulekit::test {

/// For a fixture's SetUp. NODULEKIT_REQUIRE_DEVICE names a device whose absence is a failure instead.
inline void skip_without(const std::string& device) {
    const char* required = std::getenv("NODULEKIT_REQUIRE_DEVICE");
    const std::string failure = error_of([&] { std::ignore = ModelFolder({}, "scout").load_detector({}, {device}); });
    if (failure.contains("--device") && (required == nullptr || required != device)) {
        GTEST_SKIP() << failure;
    }
}

/// Instantiate it with `all_devices()` and `device_name`.
class OnDevice : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override { skip_without(GetParam()); }
};

inline auto all_devices() { return testing::Values("cpu", "cuda"); }

/// scripts/gpu-check picks tests by this ending.
inline std::string device_name(const testing::TestParamInfo<std::string>& test) { return "on_" + test.param; }

}  // namespace nodulekit::test
