"""The authors' results: PD in percent at 5% false alarms, for each case, model and SNR.

The paper prints them only as curves. These values come from the ROC files of the runs that the authors
keep in their repository, FrancisZWS/SpectrumTransformerDraft. Their CNNs were tested with dropout on.
"""

SNRS_DB = (-10, -8, -6, -4, -3, -2, -1, 0)
PD_PERCENT = {
    (1, "transformer"): (13.6, 23.5, 38.7, 62.1, 75.6, 89.2, 98.2, 99.9),
    (1, "deepsense"): (10.6, 19.5, 34.8, 59.6, 73.2, 88.0, 97.8, 99.9),
    (1, "mini"): (10.1, 17.7, 32.3, 57.5, 71.5, 87.1, 97.6, 99.9),
    (2, "transformer"): (14.9, 27.8, 47.9, 71.9, 85.0, 96.0, 99.7, 99.9),
    (2, "deepsense"): (11.9, 23.8, 43.0, 69.7, 84.3, 95.9, 99.8, 99.9),
    (2, "mini"): (9.9, 21.0, 37.4, 65.2, 82.2, 95.1, 99.6, 99.9),
    (3, "transformer"): (14.6, 27.8, 48.0, 71.9, 84.8, 96.0, 99.7, 99.9),
    (3, "deepsense"): (11.7, 22.8, 43.2, 70.3, 84.1, 95.9, 99.8, 99.9),
    (3, "mini"): (10.2, 21.4, 39.8, 65.2, 81.4, 94.8, 99.6, 99.9),
    (4, "transformer"): (13.5, 22.8, 34.1, 55.2, 69.0, 83.8, 96.3, 99.8),
    (4, "deepsense"): (7.9, 19.3, 32.7, 53.4, 68.2, 83.3, 95.8, 99.8),
    (4, "mini"): (7.1, 19.2, 30.7, 51.5, 66.4, 82.1, 95.5, 99.8),
}


def published_pd(case: int, model: str, snr_db: float) -> float | None:
    """As a fraction, or None where the authors have no figure."""
    if (case, model) not in PD_PERCENT or snr_db not in SNRS_DB:
        return None
    return round(PD_PERCENT[case, model][SNRS_DB.index(snr_db)] / 100, 3)
