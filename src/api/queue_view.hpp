#include "accounts/queue_view.hpp"
