hearth_layer(store)
