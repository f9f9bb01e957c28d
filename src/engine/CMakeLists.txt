hearth_layer(engine)
