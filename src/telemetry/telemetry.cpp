#include "telemetry/metered.hpp"
