hearth_layer(session)
