#include "nodulekit/pipeline/texture.h"

#include "commands.h"

namespace nodulekit::cli {

Action texture_command(CLI::App& command) {
    const auto options = std::make_shared<TextureOptions>();
    command.add_option("EXEMPLAR", options->exemplar, "PNG, JPEG, TIFF or DICOM picture")->required();
    command.add_option("--out", options->out, "Folder for texture.png and the loss's table and plot")->required();
    command.add_option("--size", options->size, "Of the result")->type_name("WIDTHxHEIGHT")->delimiter('x');
    command.add_option("--mask", options->mask,
                       "Picture that is white where the exemplar is damaged; without --size, that part is repaired");
    command.add_option("--weights", options->weights, "VGG-19: a safetensors file, or a model on the Hugging Face hub");
    return [options, config = add_config_options(command, "texture")](const CommonOptions& common) {
        options->common = common;
        options->config = config();
        make_texture(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
