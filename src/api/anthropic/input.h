#pragma once

#include "api/exchange.h"

hearth_status anthropic_translate(exchange *call);
