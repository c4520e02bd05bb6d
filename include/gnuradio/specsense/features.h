// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/feature_extractor.h>
#include <gnuradio/sync_block.h>

namespace gr::specsense
{

/*!
 * \brief A model's inputs, from spectra and a memory of the receiver's quiet state.
 *
 * Inputs: spectrum, header, and optionally slices. Outputs: planes, context, noise floor,
 * header.
 */
class SPECSENSE_API features : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<features>;

    /*!
     * \param fft_size bins in a spectrum
     * \param planes names from plane_names(), in the model's order
     * \param fixed_gain a rise of the whole spectrum is a signal, never a gain step
     * \param baseline the receiver's own floor and spurs, used where its tuning matches
     */
    static sptr make(int fft_size,
                     const std::vector<std::string>& planes,
                     bool fixed_gain = false,
                     std::optional<receiver_baseline> baseline = std::nullopt);

    //! As feature_extractor's. Call it before the flowgraph starts.
    virtual void add_looks(const std::vector<look>& looks) = 0;
};

} // namespace gr::specsense
