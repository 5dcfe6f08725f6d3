// A WebSocket client on POSIX sockets, which stands in for Unreal's. It sends the headers that Unreal's library does.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <arpa/inet.h>
#include <cerrno>
#include <netinet/tcp.h>
#include <unistd.h>

class PlainSocket
{
public:
	/** Takes ws://ADDRESS:PORT/PATH, with an IPv4 address. */
	explicit PlainSocket(const std::string& Url) : File(socket(AF_INET, SOCK_STREAM, 0))
	{
		const std::size_t Colon = Url.find(':', 5), Slash = Url.find('/', 5);
		const std::string Host = Url.substr(5, Colon - 5), Path = Slash == std::string::npos ? "/" : Url.substr(Slash);
		const sockaddr_in Address{
			AF_INET, htons(static_cast<std::uint16_t>(std::atoi(&Url[Colon + 1]))), {inet_addr(Host.c_str())}, {}};
		const int On = 1;
		setsockopt(File, IPPROTO_TCP, TCP_NODELAY, &On, sizeof On);
		bDead = connect(File, reinterpret_cast<const sockaddr*>(&Address), sizeof Address) != 0;
		Write("GET " + Path + " HTTP/1.1\r\nHost: " + Host + "\r\nOrigin: http://" + Host +
			"\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
			"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
	}
	PlainSocket(const PlainSocket&) = delete;
	~PlainSocket() { close(File); }

	/** With a mask of zeros. */
	void Send(std::string_view Payload, int Opcode = 2)
	{
		const int SizeBytes = Payload.size() < 126 ? 0 : Payload.size() < 65536 ? 2 : 8;
		std::string Frame{static_cast<char>(0x80 | Opcode),
			static_cast<char>(0x80 | (SizeBytes == 0 ? Payload.size() : SizeBytes == 2 ? 126 : 127))};
		for (int Byte = SizeBytes; Byte-- > 0;)
		{
			Frame += static_cast<char>(Payload.size() >> 8 * Byte);
		}
		Write(Frame.append(4, '\0').append(Payload));
	}

	/** Hands over what has arrived, without waiting. Returns whether the socket is still alive. */
	bool Poll(const std::function<void()>& OnOpened, const std::function<void(std::string_view)>& OnMessage)
	{
		char Piece[1 << 16];
		ssize_t Size = 0;
		while (!bDead && (Size = recv(File, Piece, sizeof Piece, MSG_DONTWAIT)) > 0)
		{
			Input.append(Piece, static_cast<std::size_t>(Size));
		}
		bDead = bDead || Size == 0 || errno != EAGAIN;
		if (const std::size_t End = Input.find("\r\n\r\n"); !bOpen && End != std::string::npos)
		{
			if (Input.compare(9, 3, "101") != 0)
			{
				return false;
			}
			Input.erase(0, End + 4);
			bOpen = true;
			OnOpened();
		}
		while (bOpen && Input.size() >= 2)
		{
			const int Opcode = Input[0] & 15;
			const std::size_t Start = Input[1] < 126 ? 2 : Input[1] == 126 ? 4 : 10;
			std::size_t Length = Start == 2 ? static_cast<std::size_t>(Input[1]) : 0;
			for (std::size_t At = 2; At < Start && At < Input.size(); ++At)
			{
				Length = Length << 8 | static_cast<std::uint8_t>(Input[At]);
			}
			if (Input.size() < Start + Length)
			{
				break;
			}
			const std::string Payload = Input.substr(Start, Length);
			Input.erase(0, Start + Length);
			bDead = bDead || Opcode == 8;
			if (Opcode == 9)
			{
				Send(Payload, 10);
			}
			else if (Opcode == 2)
			{
				OnMessage(Payload);
			}
		}
		return !bDead;
	}

	bool bOpen = false;

private:
	void Write(const std::string& Bytes) { bDead = bDead || send(File, Bytes.data(), Bytes.size(), MSG_NOSIGNAL) < 0; }

	int File;
	bool bDead = false;
	std::string Input;
};
