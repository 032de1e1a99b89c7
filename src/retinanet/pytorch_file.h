#pragma once

#include "nn/bridge.h"

namespace nodulekit::retinanet {

/// The fp32 tensors of a state dict that `torch.save` wrote, by itself or under the key "model". The file's pickle is
/// read as data: nothing that it names is run. LibTorch's own reader cannot read an OrderedDict, which a state dict is.
nn::NamedTensors read_state_dict(std::string_view bytes);

}  // namespace nodulekit::retinanet
