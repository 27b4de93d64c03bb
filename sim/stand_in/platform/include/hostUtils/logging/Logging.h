// Messages with the name of a channel.
#pragma once

#include <hostUtils/logging/Logger.h>

#define ET_LOG_IF(channel, level, condition) LOG_IF(level, condition) << #channel ": "
#define ET_LOG(channel, level) ET_LOG_IF(channel, level, true)
#define ET_DLOG(channel, level) ET_LOG(channel, DEBUG)
#define ET_VLOG(channel, verbosity) ET_LOG(channel, logging::VLOG_##verbosity)
