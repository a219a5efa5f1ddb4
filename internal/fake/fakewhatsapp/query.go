package fakewhatsapp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"go.mau.fi/whatsmeow/types"
)

// answer answers an iq stanza.
func (s *Server) answer(c *connection, query node) error {
	if query.Attrs["type"] == "result" {
		return s.confirmPairing(c, query)
	}
	var first node
	if children := query.GetChildren(); len(children) > 0 {
		first = children[0]
	}
	var result []node
	switch fmt.Sprint(query.Attrs["xmlns"], " ", first.Tag) {
	case "w:p ", "privacy tokens":
	case "passive active":
		defer s.activate(c)
	case "encrypt count":
		// Told of none at all, the client would make 812, which takes a test too long.
		result = append(result, node{Tag: "count", Attrs: attrs{"value": max(len(s.linked.preKeys), 1)}})
	case "encrypt registration":
		s.linked.preKeys = append(s.linked.preKeys, childrenOf(query, "list")...)
	case "encrypt key":
		result = append(result, s.bundles(first))
	case "usync usync":
		result = append(result, parent("usync", nil, s.directory(childrenOf(first, "list"))))
	case "w:g2 query":
		result = append(result, s.describeGroup(query.AttrGetter().JID("to")))
	case "w:m media_conn":
		result = append(result, parent("media_conn", attrs{"auth": uploadToken, "ttl": 300, "auth_ttl": 300, "max_buckets": 1},
			node{Tag: "host", Attrs: attrs{"hostname": "mmg.whatsapp.net"}}))
	case "md link_code_companion_reg":
		result = s.pairByCode(c, first)
	default:
		return errors.New("an unknown query")
	}
	kind := "result"
	if len(result) > 0 && result[0].Tag == "error" {
		kind = "error"
	}
	c.send(parent("iq", attrs{"id": query.Attrs["id"], "type": kind, "from": types.ServerJID}, result...))
	return nil
}

func childrenOf(n node, tag string) []node {
	child := n.GetChildByTag(tag)
	return child.GetChildren()
}

func queryError(code int, text string) node {
	return node{Tag: "error", Attrs: attrs{"code": code, "text": text}}
}

// directory lists people's LIDs and devices.
func (s *Server) directory(users []node) node {
	var list []node
	for _, user := range users {
		jid := user.AttrGetter().JID("jid")
		p := s.find(jid)
		if p == nil {
			continue
		}
		var devices []node
		for _, d := range p.devices {
			devices = append(devices, node{Tag: "device", Attrs: attrs{"id": int(d.number)}})
		}
		if p == s.Account {
			devices = append(devices, node{Tag: "device", Attrs: attrs{"id": int(s.linked.lid.Device)}})
		}
		list = append(list, parent("user", attrs{"jid": jid},
			node{Tag: "lid", Attrs: attrs{"val": p.lid}}, parent("devices", nil, parent("device-list", nil, devices...))))
	}
	return parent("list", nil, list...)
}

// bundles gives the keys with which to start sessions.
func (s *Server) bundles(request node) node {
	if s.keyFailures > 0 {
		s.keyFailures--
		return queryError(500, "internal-server-error")
	}
	var list []node
	for _, user := range request.GetChildren() {
		jid := user.AttrGetter().JID("jid")
		own := s.find(jid).devices[jid.Device].keys
		id, key := node{Tag: "id", Content: []byte{0, 0, 1}}, own.SignedPreKey
		value := node{Tag: "value", Content: key.Pub[:]}
		list = append(list, parent("user", attrs{"jid": jid},
			node{Tag: "registration", Content: binary.BigEndian.AppendUint32(nil, own.RegistrationID)},
			node{Tag: "identity", Content: own.IdentityKey.Pub[:]},
			parent("key", nil, id, value),
			parent("skey", nil, id, value, node{Tag: "signature", Content: key.Signature[:]})))
	}
	return parent("list", nil, list...)
}

func (s *Server) describeGroup(jid types.JID) node {
	if !slices.Contains(s.groups[jid], s.Account) {
		return queryError(403, "forbidden")
	}
	var members []node
	for _, p := range s.groups[jid] {
		members = append(members, node{Tag: "participant", Attrs: attrs{"jid": p.lid, "phone_number": p.phone}})
	}
	return parent("group", attrs{"id": jid.User, "addressing_mode": "lid"}, members...)
}
