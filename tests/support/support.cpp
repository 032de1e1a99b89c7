#include "support/support.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>

namespace nodulekit::test {

Scratch::Scratch() {
    std::string pattern = fs::temp_directory_path() / "nodulekit-XXXXXX";
    path_ = mkdtemp(pattern.data());
}

Scratch::~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

fs::path Scratch::file(const fs::path& name, std::string_view text) const {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << text;
    return path_ / name;
}

std::string contents(const fs::path& path) { return read_text(path, std::size_t{1} << 30); }

fs::path source_folder() { return NODULEKIT_SOURCE; }

fs::path program() { return NODULEKIT_PROGRAM; }

fs::path real_data() {
    const char* folder = std::getenv("NODULEKIT_TEST_DATA");
    return folder == nullptr ? "" : folder;
}

std::string error_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return "(nothing was thrown)";
}

Phantom small_phantom(std::uint64_t number, int nodules) { return make_phantom({7, number, nodules, 0.7}); }

CtVolume stored_as(const CtVolume& volume, const Index& axes, const Index& flipped) {
    const auto original = [&](const Index& stored) {
        Index i;
        for (int axis = 0; axis < 3; ++axis) {
            i[axes[axis]] = flipped[axis] != 0 ? volume.size()[axes[axis]] - 1 - stored[axis] : stored[axis];
        }
        return i;
    };
    const Grid& grid = volume.grid();
    const auto step = [&](int axis) { return grid.step_mm(axes[axis]) * (flipped[axis] != 0 ? -1 : 1); };
    CtVolume result(Grid({grid.size()[axes.x], grid.size()[axes.y], grid.size()[axes.z]}, grid.to_world(original({})),
                         {step(0), step(1), step(2)}));
    result.grid().box().for_each([&](const Index& i) { result[i] = volume[original(i)]; });
    return result;
}

double best_hit(const std::vector<Finding>& findings, const Nodule& nodule) {
    double best = 0;
    for (const Finding& finding : findings) {
        best = nodule.contains(finding.centre) ? std::max(best, finding.probability) : best;
    }
    return best;
}

Finished shell(const std::string& line) {
    const Scratch streams;
    const std::string redirected =
        std::format("{} >'{}' 2>'{}'", line, (streams / "out").string(), (streams / "err").string());
    const int status =
        std::system(redirected.c_str());  // NOLINT(bugprone-command-processor): a user's shell is the point.
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents(streams / "out"), contents(streams / "err")};
}

Finished nodulekit(const std::vector<std::string>& arguments, const std::string& prefix) {
    std::string line = prefix + " '" NODULEKIT_PROGRAM "'";
    for (const std::string& argument : arguments) {
        line += " '" + argument + "'";
    }
    return shell(line);
}

}  // namespace nodulekit::test
