"""Synthetic lesions in synthetic organs, of far more kinds than any one data set holds."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

SIZE = 80
RADIUS_VOXELS = 18.0
LUNG_SHARE = 0.2
CRISP_SHARE = 0.3

_Where = torch.device | str


def uniform(low: float, high: float, count: int, device: _Where) -> Tensor:
    """One number for each volume of a batch."""
    return low + (high - low) * torch.rand(count, 1, 1, 1, device=device)


def coin(chance: float, count: int, device: _Where) -> Tensor:
    return uniform(0, 1, count, device) < chance


def phantom_batch(count: int, device: _Where) -> tuple[Tensor, Tensor, Tensor]:
    """HU, the lesion's mask, and each volume's voxel size in mm."""
    draw = _Draw(count, device)
    in_lung = draw.coin(LUNG_SHARE)
    diameter_mm = 6 * 19 ** draw(0, 1)
    voxel_mm = diameter_mm / (2 * RADIUS_VOXELS)
    depth = _lesion_depth(draw)
    organ_hu = draw(-920, -680).where(in_lung, draw(35, 170))
    contrast_hu = 15 * 7 ** draw(0, 1) * draw.coin(0.78).float().mul(-2).add(1)
    lesion_hu = (
        draw(-20, 80)
        .where(draw.coin(0.85), draw(-600, -200))
        .where(in_lung, organ_hu + contrast_hu)
    )
    hu = _organ(draw, organ_hu, lesion_hu, in_lung)

    # The organ's edge may cut the lesion, as the chest wall or the liver's capsule does.
    past_edge = (draw.points * draw.direction()).sum(-1) - draw(0.35, 2.4)
    past_edge = (
        past_edge + draw(0, 0.25) * draw.field(3) + draw(0, 0.15) * draw.points.norm(dim=-1) ** 2
    )
    hu = torch.lerp(hu, _beyond_organ(draw, past_edge, in_lung), torch.sigmoid(past_edge * 40))
    depth = depth.minimum(draw(0, 0.1) - past_edge).where(draw.coin(0.8), depth)

    # Around an ill-defined lesion, readers outline smoothly and take in a rim that barely shows.
    unseen_rim = (
        0.4 * draw(0, 1) ** 2
        - 0.03
        + draw(0, 0.14) * draw.field(8)
        + draw(0, 0.06) * draw.field(16)
    )
    is_crisp = in_lung | draw.coin(CRISP_SHARE)
    seen_depth = depth - unseen_rim * ~is_crisp
    softness = (draw(0.15, 0.42) ** 2).where(~is_crisp, draw(0.03, 0.18) ** 2)
    cover = torch.sigmoid(seen_depth / softness)
    fading = torch.sigmoid(3 * draw.field(6) + 1) * draw(0, 0.9) * draw.coin(0.4) * ~is_crisp

    strength_hu = (lesion_hu - organ_hu).abs().clamp(max=100)
    texture = draw(0, 0.3) * draw.field(10) + draw(0, 0.2) * draw.field(24)
    core = torch.sigmoid((depth - draw(0.15, 0.65) + 0.15 * draw.field(8)) * 12)
    core_hu = (draw(-1.5, 0.5) * strength_hu * draw.coin(0.55)).where(
        ~(in_lung & draw.coin(0.08)), -900
    )
    halo_hu = (
        draw(-0.2, 0.6)
        * strength_hu
        * draw.coin(0.3)
        * torch.exp(-(((depth - draw(0, 0.15)) / 0.1) ** 2))
    )
    hu = (
        torch.lerp(hu, lesion_hu + strength_hu * texture + core * core_hu, cover * (1 - fading))
        + halo_hu
    )
    return _as_scanned(draw, hu, voxel_mm), depth > 0, voxel_mm


class _Draw:
    def __init__(self, count: int, device: _Where) -> None:
        self.count, self.device = count, device
        steps = (torch.arange(SIZE, device=device) - (SIZE - 1) / 2) / RADIUS_VOXELS
        self.points = torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"), dim=-1)

    def __call__(self, low: float, high: float) -> Tensor:
        return uniform(low, high, self.count, self.device)

    def coin(self, chance: float) -> Tensor:
        return coin(chance, self.count, self.device)

    def direction(self) -> Tensor:
        return functional.normalize(torch.randn(self.count, 1, 1, 1, 3, device=self.device), dim=-1)

    def field(self, knots: int) -> Tensor:
        """Smooth noise of about unit spread, finer with more knots."""
        noise = torch.randn(self.count, 1, knots, knots, knots, device=self.device)
        if knots <= SIZE // 8:  # Round off the creases that interpolation would leave.
            noise = functional.interpolate(noise, scale_factor=3, mode="trilinear")
            noise = functional.avg_pool3d(noise, 3, 1)
        return 1.7 * functional.interpolate(noise, (SIZE,) * 3, mode="trilinear")[:, 0]


def _lesion_depth(draw: _Draw) -> Tensor:
    """Positive inside a stretched, lumpy ball that may have a second lobe; 1 at its centre."""
    points = draw.points
    for _ in range(2):
        axis = draw.direction()
        points = (
            points + (draw(0, 0.85) ** 2)[..., None] * (points * axis).sum(-1, keepdim=True) * axis
        )
    lobe = draw(0.35, 0.7) - (draw.points - draw.direction() * draw(0.4, 0.75)[..., None]).norm(
        dim=-1
    )
    depth = 1 - points.norm(dim=-1)
    depth = depth.maximum(lobe).where(draw.coin(0.25), depth)
    lumps = 0.13 * draw.field(4) + 0.16 * draw.field(7) + 0.04 * draw.field(16)
    return depth + draw(0, 1) * lumps


def _organ(draw: _Draw, organ_hu: Tensor, lesion_hu: Tensor, in_lung: Tensor) -> Tensor:
    """Tissue with vessels and, at times, other lesions nearby."""
    hu = organ_hu + draw(0, 8) * draw.field(5) * (1 + 4 * in_lung)
    vessel_hu = draw(-150, 150).where(in_lung, organ_hu + draw(-25, 110))
    for knots in (4, 9):
        off_axis = torch.hypot(draw.field(knots), draw.field(knots))
        hu = torch.lerp(hu, vessel_hu, torch.sigmoid((draw(-0.05, 0.2) - off_axis) * 30))
    radius = draw(0.3, 1.1)
    centre = draw.direction() * (radius + draw(1.05, 1.8))[..., None]
    neighbour = torch.sigmoid((radius - (draw.points - centre).norm(dim=-1)) * 20)
    return torch.lerp(hu, lesion_hu + draw(-20, 20), neighbour * draw.coin(0.3))


def _beyond_organ(draw: _Draw, past_edge: Tensor, in_lung: Tensor) -> Tensor:
    """A layer of fat, muscle or lung, then a mixture of muscle, fat and bone."""
    layer_hu = draw(-120, -50).where(draw.coin(0.5), draw(10, 90))
    layer_hu = layer_hu.where(in_lung | draw.coin(0.85), draw(-900, -700))
    pattern = draw.field(6)
    mixed_hu = draw(20, 90).where(pattern > draw(-1.2, 0.3), draw(-120, -70))
    mixed_hu = mixed_hu.where(pattern < draw(0.9, 2.2), draw(200, 900))
    return layer_hu.where(past_edge < draw(0.05, 0.6), mixed_hu)


def _as_scanned(draw: _Draw, hu: Tensor, voxel_mm: Tensor) -> Tensor:
    """Blur to a scanner's pixel size and slice thickness, and add its correlated noise."""
    pixel, thickness = draw(0.5, 1) / voxel_mm, 0.6 * 8.5 ** draw(0, 1) / voxel_mm
    widths = [thickness.clamp(max=14) * 0.38, pixel * 0.55, pixel * 0.55]
    noise = torch.randn_like(hu)
    steps = torch.arange(SIZE, device=hu.device)
    for axis, width in enumerate(widths, start=1):
        kernel = torch.exp(-(((steps[:, None] - steps) / width[..., 0].clamp(min=0.2)) ** 2) / 2)
        hu, noise = (
            (kernel / kernel.norm(p=power, dim=2, keepdim=True) @ part.movedim(axis, 1).flatten(2))
            .view_as(part)
            .movedim(1, axis)
            for part, power in ((hu, 1), (noise, 2))
        )
    return hu + noise * draw(3, 28) / (1 / pixel).clamp(min=1).sqrt()
