-- One row per matched star, whether or not it passes the cuts.
-- Key: star.
--
-- star: The star's key: its Gaia id or, without one of the project's latest release, a negative number made from its position
-- source_id: Gaia source id
-- survey: Name of the source of spectra or stars
-- survey_id: The survey's own id of the spectrum
-- ra: Right ascension (ICRS)
-- dec: Declination (ICRS)
-- separation [arcsec]: Angle to the nearest match
-- n_candidates: Sources within the match radius; above 1 the match is ambiguous
-- n_spectra: The survey's spectra of this star
-- vlos: Heliocentric line-of-sight velocity
-- vlos_error: Error of vlos
-- snr: Signal-to-noise ratio of the spectrum
-- feh: [Fe/H]
-- feh_error: Error of feh
-- alpha_fe: [alpha/Fe]
-- alpha_fe_error: Error of alpha_fe
-- mh_survey: The survey's [M/H]: as given, or by Salaris from feh and alpha_fe
-- mh_survey_error: Error of mh_survey
-- mh: [M/H]: the distances source's if it has one, else mh_survey
-- mh_error: Error of mh
-- distance: Distance from the Sun
-- distance_error: Error of distance
-- pmra: Proper motion in right ascension, times cos(dec)
-- pmra_error: Error of pmra
-- pmdec: Proper motion in declination
-- pmdec_error: Error of pmdec
-- pmra_pmdec_corr: Correlation of pmra and pmdec
-- parallax: Parallax, with no zero-point correction
-- parallax_error: Error of parallax
-- ruwe: Gaia's renormalised unit weight error
-- pass_proper_motion: Has a proper motion with errors. NULL where the cut does not apply
-- pass_vlos: Has a line-of-sight velocity with its error. NULL where the cut does not apply
-- pass_distance: Has a distance with its error. NULL where the cut does not apply
-- pass_same_source: The distances source names no other Gaia source for this spectrum. NULL where the cut does not apply
-- pass_ruwe: ruwe <= quality.max_ruwe. NULL where the cut does not apply
-- pass_parallax: parallax > quality.min_parallax. NULL where the cut does not apply
-- pass_metal_poor: mh < quality.max_mh. NULL where the cut does not apply
-- pass_distance_error: distance_error / distance < quality.max_distance_error. NULL where the cut does not apply
-- lx [kpc km / s]: Median of the draws' angular momentum L_x
-- lx_p16 [kpc km / s]: 16th percentile of the draws' angular momentum L_x
-- lx_p84 [kpc km / s]: 84th percentile of the draws' angular momentum L_x
-- ly [kpc km / s]: Median of the draws' angular momentum L_y
-- ly_p16 [kpc km / s]: 16th percentile of the draws' angular momentum L_y
-- ly_p84 [kpc km / s]: 84th percentile of the draws' angular momentum L_y
-- lz [kpc km / s]: Median of the draws' angular momentum L_z (negative in the disc)
-- lz_p16 [kpc km / s]: 16th percentile of the draws' angular momentum L_z (negative in the disc)
-- lz_p84 [kpc km / s]: 84th percentile of the draws' angular momentum L_z (negative in the disc)
-- jr [kpc km / s]: Median of the draws' radial action
-- jr_p16 [kpc km / s]: 16th percentile of the draws' radial action
-- jr_p84 [kpc km / s]: 84th percentile of the draws' radial action
-- jphi [kpc km / s]: Median of the draws' azimuthal action
-- jphi_p16 [kpc km / s]: 16th percentile of the draws' azimuthal action
-- jphi_p84 [kpc km / s]: 84th percentile of the draws' azimuthal action
-- jz [kpc km / s]: Median of the draws' vertical action
-- jz_p16 [kpc km / s]: 16th percentile of the draws' vertical action
-- jz_p84 [kpc km / s]: 84th percentile of the draws' vertical action
-- unbound_fraction: Fraction of the draws that are unbound; above 0.5 the actions are NULL
-- pass_far: distance > membership.min_distance. NULL where the cut does not apply
-- pass_polar: jz > jr, times membership.min_jz_over_jr. NULL where the cut does not apply
-- pass_ly: ly within membership.ly. NULL where the cut does not apply
-- pass_lz: lz within membership.lz. NULL where the cut does not apply
-- is_member: Passes the four cuts of Limberg et al. 2023 and, in a project, the quality cuts
-- p_sgr: Probability of belonging to Sgr, by the ensemble. Its prior is the survey's fitted share in a project, and otherwise that of the model's card. NULL for a star of a project that is known to be near, or that the screen rules out
-- p_mixture: Probability of belonging to Sgr, by the mixture in angular momentum
-- in_mixture_sample: Lies in the mixture's volume and, for a project's stars, has good astrometry
-- in_gradient: Enters the gradient fit
-- reason: The first funnel step that the row fails
SELECT
    s.star, s.source_id, s.survey,
    s.* EXCLUDE (spectrum, star, source_id, survey, reason),
    classified.p_sgr,
    momenta.p_mixture,
    coalesce(momenta.in_mixture_sample, false) AS in_mixture_sample,
    coalesce(t.in_gradient, false) AS in_gradient,
    s.reason
FROM survey_stars AS s
ANTI JOIN duplicate_rows USING (spectrum)
LEFT JOIN classified USING (spectrum)
LEFT JOIN momenta USING (spectrum)
LEFT JOIN (FROM timed WHERE model = (SELECT record ->> 'model' FROM record)) AS t USING (spectrum)
