#pragma once

#include "nodulekit/detect/model.h"
#include "nodulekit/detect/outliner.h"

/// A model's folder, and the model made ready to run.
namespace nodulekit {

struct ModelFolder {
    /// An empty `chosen` takes the bundled model of that name. It may also be MONAI's detector: see
    /// `open_monai_bundle`.
    ModelFolder(const fs::path& chosen, const std::string& bundled);

    /// `settings` are "key=value" changes to its config.
    [[nodiscard]] std::unique_ptr<Detector> load_detector(const std::vector<std::string>& settings,
                                                          const Compute& compute) const;
    [[nodiscard]] std::unique_ptr<Outliner> load_outliner(const Compute& compute) const;

    fs::path path;
    Model model;
};

}  // namespace nodulekit
