#pragma once

#include "nn/torch.h"

/// The five terms. Maps are [H, W, C], and `sound` is [H, W]: 1 where the exemplar is undamaged, and otherwise 0. Each
/// term is a mean, so that it weighs the same at any size.
namespace nodulekit::texture {

/// Gatys et al. (2015): the squared error of the channels' mean products.
class GramLoss {
public:
    GramLoss(const at::Tensor& exemplar, const at::Tensor& sound);

    at::Tensor operator()(const at::Tensor& maps) const;

private:
    at::Tensor target_;
};

/// Sendik and Cohen-Or (2017): the squared error of each channel's mean product with itself, shifted by up to half of
/// the smaller picture.
class CorrelationLoss {
public:
    CorrelationLoss(at::Tensor exemplar, at::Tensor sound);

    at::Tensor operator()(const at::Tensor& maps);

private:
    at::Tensor exemplar_;
    at::Tensor sound_;
    /// These depend on the size of the maps, and are made at the first call.
    at::Tensor target_;
    at::Tensor per_overlap_;
};

/// The squared distance to the exemplar, where the two overlap. A negative weight pushes the result away from a copy.
at::Tensor diversity_loss(const at::Tensor& maps, const at::Tensor& exemplar, const at::Tensor& sound);

/// v log(mean of exp(-d^2 / 2v)), over the differences d to a cell's four neighbours, where v is 1 more than the
/// variance of its 3 x 3 surroundings. That is a soft maximum of -d^2 / 2, so a cell on an edge need be like one
/// neighbour alone.
at::Tensor smoothness(const at::Tensor& maps);

/// Li and Wand (2016): the squared error of each 3 x 3 patch against the exemplar's patch that correlates best with it.
class PatchLoss {
public:
    PatchLoss(const at::Tensor& exemplar, const at::Tensor& sound);

    at::Tensor operator()(const at::Tensor& maps) const;

private:
    /// For each patch, the place of its match's first cell in the exemplar.
    [[nodiscard]] at::Tensor matches(const at::Tensor& maps) const;

    at::Tensor exemplar_;
    /// By the place of a patch's first cell.
    at::Tensor squared_norms_;
    at::Tensor inverse_norms_;
    at::Tensor penalties_;
};

}  // namespace nodulekit::texture
