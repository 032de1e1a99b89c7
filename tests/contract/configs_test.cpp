#include "nodulekit/data/case_file.h"
#include "nodulekit/pipeline/phantoms.h"
#include "nodulekit/pipeline/train.h"
#include "pipeline/classifier_run.h"
#include "pipeline/training_data.h"
#include "support/devices.h"

namespace nodulekit::test {

TEST(Configs, AreAllValidAndAllDifferent) {
    std::set<std::map<std::string, Config::Value>> seen;
    for (const fs::path& file : list_files(source_folder() / "configs")) {
        // The outliner needs a folder of crops. The study and the texture's config have tests of their own.
        if (file.extension() != ".toml" || file.stem() == "outliner" || file.stem() == "texture") {
            continue;
        }
        Config config = Config::from_file(file);
        const auto read = [&] {
            if (file.parent_path().filename() == "classify") {
                config = ClassifierPlan(config).config;
            } else {
                std::ignore = TrainingPlan(config);
            }
        };
        EXPECT_THAT(error_of(read), HasSubstr("nothing was thrown")) << file;
        EXPECT_TRUE(seen.insert(config.values()).second) << file;
    }
}

/// Without weight decay, a parameter moves only by its gradient.
TEST(Configs, GiveEveryParameterAGradient) {
    const Scratch folder;
    save_case(phantom_case(small_phantom(0, 8)), folder / "cases/0.safetensors");
    const std::vector<std::pair<std::string, std::vector<std::string>>> runs{
        {"3dmnet", {"network.width=0.25", "head.joins_at=0", "head.units=[16, 16]"}},
        {"ablations/dbpndnet-4-links",
         {"network.width=0.25", "head.joins_at=0", "head.units=[16, 16]", "loss.learned_weights=true"}},
        {"unet3d", {"unet.widths=[8, 8, 16, 16]"}},
        {"ablations/unet3d-plain", {"unet.widths=[8, 8, 16, 16]"}},
        {"yolo2d", {"network.width=0.125", "input.crop=64", "anchors.recompute=true", "input.batch=32"}}};
    for (const auto& [name, settings] : runs) {
        TrainOptions options{Config::from_file(source_folder() / "configs" / (name + ".toml")), folder / "cases",
                             folder / name};
        for (const char* setting : {"train.max_steps=2", "train.weight_decay=0", "input.crop=32", "input.batch=4"}) {
            options.config.set(setting);
        }
        std::ranges::for_each(settings, [&](const std::string& setting) { options.config.set(setting); });
        train(options);
        int parameters = 0;
        for (const auto& [key, tensor] : TensorFile::open(options.out / "checkpoints/last.safetensors").tensors) {
            if (key.starts_with("moment1.")) {
                const std::span momentum(static_cast<const float*>(tensor.data.get()),
                                         tensor.byte_count() / sizeof(float));
                EXPECT_TRUE(std::ranges::any_of(momentum, [](float value) { return value != 0; }))
                    << name << ": " << key;
                ++parameters;
            }
        }
        EXPECT_GT(parameters, 50) << name;
    }
}

}  // namespace nodulekit::test
