hearth_layer(node)
