// SPDX-License-Identifier: GPL-3.0-or-later
#include "image_slices.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

// As for a band's airtime: noise's slices vary this much in under 1 frame in 1,000.
constexpr float KEYED_SIGMAS = 4;

} // namespace

slice_layout::slice_layout(slicing rows, float averages) : count(rows.count())
{
    for (int s = 0; s < count; s++)
        parts[s] = float(rows.fft_count) / rows.ffts(s);
    const float expected = noise_variance(rows.averages(0, averages), CELL_BINS);
    steady_variance =
        expected * (1 + KEYED_SIGMAS * std::sqrt((2 + 6 * expected) / count));
}

//! A station's slots spoil the frame's fit. Here each slice counts by how clean it is.
std::complex<double> image_slices::refit(std::complex<double> w,
                                         const slice_layout& layout) const
{
    std::complex<double> product;
    double source = 0;
    for (int s = 0; s < d_count; s++)
        if (const double left = d_slices[s].without_image(w) * layout.parts[s]) {
            product += d_slices[s].product / left;
            source += d_slices[s].source / left;
        }
    return source ? product / source : w;
}

bool image_slices::shares(std::complex<double> w,
                          const slice_layout& layout,
                          std::array<float, MAX_SLICES>& out) const
{
    double total = 0, sum = 0, squares = 0;
    for (int s = 0; s < d_count; s++) {
        const double left = d_slices[s].without_image(w);
        total += left;
        sum += left * layout.parts[s];
        squares += left * layout.parts[s] * left * layout.parts[s];
    }
    if (d_count < 2 || !(total > 0))
        return false;
    const double scatter = squares / (total * total) - 2 * sum / total + d_count;
    if (scatter <= (d_count - 1) * layout.steady_variance)
        return false;
    w = refit(refit(w, layout), layout);
    for (int s = 0; s < d_count; s++)
        out[s] = d_slices[s].without_image(w) * layout.parts[s] / total;
    return true;
}

} // namespace gr::specsense
