-- One row per posterior draw and component. Key: component, chain, draw.
FROM fitted_draws ORDER BY ALL
