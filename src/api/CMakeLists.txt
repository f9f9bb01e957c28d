hearth_layer(api libmicrohttpd)
