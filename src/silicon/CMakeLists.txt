hearth_layer(silicon)
