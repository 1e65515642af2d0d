-- One row per posterior draw. Key: model, sample, chain, draw. `status` is that of the fit.
SELECT all_draws.*, status
FROM all_draws INNER JOIN gradient USING (model, sample)
ORDER BY ALL
