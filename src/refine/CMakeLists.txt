hearth_layer(refine icu-uc)
