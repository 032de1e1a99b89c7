#include "methods/3dmnet/attention.h"
#include "proposals/network.h"

namespace nodulekit::multi_attention {
namespace {

using proposals::Site;

/// The base, with the multi-attention module on its coarsest map.
class Network : public proposals::Network {
public:
    struct Settings {
        explicit Settings(Config& config) : base(config), attention(config) {}

        proposals::Network::Settings base;
        AttentionSettings attention;
    };

    explicit Network(const Settings& settings)
        : proposals::Network(settings.base),
          attention_(register_module(
              "attention", MultiAttention(settings.base.backbone.channels_at(Site::encoder16), settings.attention))) {}

protected:
    proposals::Features extract(const at::Tensor& volumes) override {
        return run_backbone(volumes, [&](Site site, const at::Tensor& maps) {
            return site == Site::encoder16 ? attention_(maps) : maps;
        });
    }

private:
    MultiAttention attention_;
};

const MethodRegistration registration("3dmnet", nn::method_of<Network>);

}  // namespace
}  // namespace nodulekit::multi_attention
