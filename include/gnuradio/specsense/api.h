// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/attributes.h>

#ifdef gnuradio_specsense_EXPORTS
#define SPECSENSE_API __GR_ATTR_EXPORT
#else
#define SPECSENSE_API __GR_ATTR_IMPORT
#endif
