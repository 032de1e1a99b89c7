#pragma once

#include "base/json.h"
#include "nodulekit/data/case.h"

/// How geometry and labels are spelled inside stored files.
namespace nodulekit {

template <class T, class Kind>
void to_json(Json& json, const Triple<T, Kind>& triple) {
    json = {triple.x, triple.y, triple.z};
}

template <class T, class Kind>
void from_json(const Json& json, Triple<T, Kind>& triple) {
    triple = {json.at(0).get<T>(), json.at(1).get<T>(), json.at(2).get<T>()};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Nodule, centre, diameter_mm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Labels, nodules, excluded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, centre, probability, diameter_mm)

}  // namespace nodulekit
