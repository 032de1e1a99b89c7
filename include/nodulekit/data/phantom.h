#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "nodulekit/data/case.h"

namespace nodulekit {

enum class NoduleKind { solid, ground_glass, vessel_attached, pleural };

std::string_view name_of(NoduleKind kind);

struct PhantomNodule {
    Nodule nodule;
    NoduleKind kind;
};

struct PhantomSettings {
    std::uint64_t seed = 0;
    /// Which phantom of that seed.
    std::uint64_t number = 0;
    /// They take the four kinds in turn.
    int nodules = 4;
    /// Shrinks the chest, but not its vessels' tips or its nodules. Small chests make quick tests.
    double scale = 1;
};

struct Phantom {
    Scan scan;
    std::vector<PhantomNodule> nodules;
};

std::string phantom_id(const PhantomSettings& settings);

/// A synthetic chest CT. Spacing, size, origin and axis directions vary from one to the next.
Phantom make_phantom(const PhantomSettings& settings);

}  // namespace nodulekit
